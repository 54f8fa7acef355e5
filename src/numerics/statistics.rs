//! The normal distribution, quantiles and moments.

pub fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * std::f64::consts::FRAC_1_SQRT_2)
}

pub fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt()
}

/// Newton's method from zero, which approaches the root from one side because each half of the curve is convex or concave.
pub fn normal_quantile(probability: f64) -> f64 {
    (0..30).fold(0.0, |z, _| z - (normal_cdf(z) - probability) / normal_density(z))
}

/// The Cornish–Fisher expansion (Abramowitz and Stegun, 26.7.5). At 97.5% it is within 1% from two degrees of freedom.
pub fn student_quantile(probability: f64, freedom: f64) -> f64 {
    let z = normal_quantile(probability);
    let series = |coefficients: &[f64], x: f64| coefficients.iter().fold(0.0, |sum, next| sum * x + next);
    let terms = [
        series(&[79.0, 776.0, 1482.0, -1920.0, -945.0], z * z) / 92_160.0,
        series(&[3.0, 19.0, 17.0, -15.0], z * z) / 384.0,
        series(&[5.0, 16.0, 3.0], z * z) / 96.0,
        series(&[1.0, 1.0], z * z) / 4.0,
        1.0,
    ];
    z * series(&terms, freedom.recip())
}

/// Wilson and Hilferty: the cube root of χ² over its degrees of freedom is nearly normal.
pub fn chi_squared_tail(chi_squared: f64, freedom: f64) -> f64 {
    let variance = 2.0 / (9.0 * freedom);
    normal_cdf((1.0 - variance - (chi_squared / freedom).cbrt()) / variance.sqrt())
}

/// By the same approximation.
pub fn chi_squared_quantile(probability: f64, freedom: f64) -> f64 {
    let variance = 2.0 / (9.0 * freedom);
    freedom * (1.0 - variance + normal_quantile(probability) * variance.sqrt()).powi(3)
}

pub fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

pub fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// Where a rising function is zero, or else the nearer end. By bisection, to 2⁻²⁴ of the range.
pub fn root(range: [f64; 2], function: impl Fn(f64) -> f64) -> f64 {
    let halve = |[low, high]: [f64; 2], _| {
        let middle = f64::midpoint(low, high);
        if function(middle) < 0.0 { [middle, high] } else { [low, middle] }
    };
    let [low, high] = (0..23).fold(range, halve);
    f64::midpoint(low, high)
}

/// The value at a share of the way through `values`, which are reordered.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = (share * (values.len() - 1) as f64).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// Six significant digits: more would only be noise to a reader.
pub fn rounded(value: f64) -> f64 {
    significant(value, 6)
}

/// Whole numbers stay as they are.
pub fn significant(value: f64, digits: i32) -> f64 {
    let scale = 10_f64.powi((digits - 1 - value.abs().log10().floor().clamp(-17.0, 17.0) as i32).max(0));
    (value * scale).round() / scale
}

/// A running mean and spread (Welford's method).
#[derive(Debug, Default, Clone, Copy)]
pub struct Moments {
    pub count: f64,
    pub mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.merge(Self { count: 1.0, mean: value, squares: 0.0 });
    }

    pub fn merge(&mut self, other: Self) {
        if other.count > 0.0 {
            let (gap, share) = (other.mean - self.mean, other.count / (self.count + other.count));
            self.squares += other.squares + gap * gap * self.count * share;
            self.mean += gap * share;
            self.count += other.count;
        }
    }

    pub fn sd(&self) -> f64 {
        (self.squares / (self.count - 1.0).max(1.0)).sqrt()
    }

    pub fn standard_error(&self) -> f64 {
        self.sd() / self.count.max(1.0).sqrt()
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        // Sums around the first value are nearly as exact as Welford's steps, and need no division.
        let mut values = values.into_iter();
        let Some(first) = values.next() else { return Self::default() };
        let add = |[count, sum, squares]: [f64; 3], gap: f64| [count + 1.0, sum + gap, squares + gap * gap];
        let [count, sum, squares] = values.map(|value| value - first).fold([1.0, 0.0, 0.0], add);
        Self { count, mean: first + sum / count, squares: (squares - sum * sum / count).max(0.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_quantiles_match_the_tables() {
        assert!((normal_quantile(0.975) - 1.959964).abs() < 1e-6);
        assert!((normal_quantile(0.001) + 3.090232).abs() < 1e-6);
    }

    #[test]
    fn student_quantiles_match_the_tables() {
        for (freedom, table) in [(2.0, 4.3027), (4.0, 2.7764), (9.0, 2.2622), (120.0, 1.9799)] {
            assert!((student_quantile(0.975, freedom) / table - 1.0).abs() < 0.01);
        }
    }

    #[test]
    fn chi_squared_matches_the_tables() {
        assert!((chi_squared_quantile(0.99, 7.0) - 18.475).abs() < 0.05);
        assert!((chi_squared_tail(18.475, 7.0) - 0.01).abs() < 2e-4);
    }

    #[test]
    fn merged_moments_equal_those_of_the_whole() {
        let mut merged: Moments = [2.0, 4.0, 4.0].into_iter().collect();
        merged.merge([4.0, 5.0, 5.0, 7.0, 9.0].into_iter().collect());
        assert!((merged.mean - 5.0).abs() < 1e-12 && (merged.sd() - (32.0_f64 / 7.0).sqrt()).abs() < 1e-12);
    }
}
