//! Times one step of the thesis's model, for `speed.py`: `steps train`, or `steps infer WIDTH`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use regimen::unstable::{Examples, Trainer, quantile, random};
use regimen::{Latent, Model, NoiseSettings, Progress, Protocol, Situation, Training, logged_cohort, simulator};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn median_seconds(mut step: impl FnMut() -> regimen::Result<()>) -> anyhow::Result<f64> {
    let (mut times, began) = (Vec::new(), Instant::now());
    while began.elapsed() < Duration::from_secs(2) {
        let started = Instant::now();
        step()?;
        times.push(started.elapsed().as_secs_f64());
    }
    Ok(quantile(&mut times, 0.5))
}

fn main() -> anyhow::Result<()> {
    // SAFETY: no other thread exists yet. src/main.rs does the same, and says why.
    unsafe { std::env::set_var("CANDLE_NUM_THREADS", "1") };
    let cohort = logged_cohort(&*simulator("alzheimer")?, NoiseSettings::default(), 128, 6, 0)?;
    let (examples, random) = (Examples::new(&cohort)?, &mut random(0, 0));
    let training = |width, latent_size| Training {
        latent: Latent::Discrete,
        width: Some(width),
        latent_size: Some(latent_size),
        max_epochs: Some(1),
        ..Training::default()
    };
    let seconds = match &std::env::args().collect::<Vec<_>>()[1..] {
        [task] if task == "train" => {
            let mut trainer = Trainer::new(&examples, &training(300, 500), random)?;
            let histories: Vec<_> = (0..cohort.patient_count()).map(|patient| cohort.rows(patient)).collect();
            median_seconds(|| trainer.step(&examples, histories.clone(), random).map(drop))?
        }
        [task, width] if task == "infer" => {
            let model =
                Model::load(&Model::train(&cohort, &training(width.parse()?, 100), None, &Progress::default())?)?;
            let (mut belief, allowed, context) =
                (model.predictor.new_belief(), model.supported(0), cohort.visit(1).context);
            belief.observe(cohort.visit(0))?;
            let situation = &Situation { context, day: None, allowed: &allowed };
            let protocol = Protocol { draws: Some(1), ..Protocol::default() };
            median_seconds(|| protocol.choose(&*belief, black_box(situation), 0.5).map(|choice| _ = black_box(choice)))?
        }
        _ => anyhow::bail!("say `train`, or `infer` and a width"),
    };
    let (inputs, treatments) = (examples.inputs.width, examples.inputs.treatments());
    println!("{}", serde_json::json!({"seconds": seconds, "inputs": inputs, "treatments": treatments}));
    Ok(())
}
