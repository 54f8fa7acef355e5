//! Statistics, vector kernels and network layers. Nothing here knows a patient.

mod arrays;
pub mod neural;
mod sampling;
mod statistics;
mod vectors;

pub use arrays::{Arrays, damaged};
pub use sampling::{Random, noise_table, normal, permutation, pick, random};
pub use statistics::{
    Moments, chi_squared_quantile, chi_squared_tail, logistic, logit, normal_cdf, normal_density, normal_quantile,
    quantile, root, rounded, significant, student_quantile,
};
pub use vectors::{
    add_scaled, argmax, best_allowed, column_means, dot, normalise, one_hot, softmax, sum_of_rows, vectorised,
};
