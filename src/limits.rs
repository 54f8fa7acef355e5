//! Every stated limit. `docs/operations.md` lists them for users.

use std::time::Duration;

pub const JSON_BYTES: usize = 4 << 20;
/// Lists and objects in one body. Each takes far more memory than its text.
pub const JSON_CONTAINERS: usize = 50_000;
pub const TABLE_BYTES: usize = 256 << 20;
pub const CHECKPOINT_BYTES: usize = 64 << 20;
pub const CHECKPOINT_HEADER_BYTES: usize = 4 << 20;

/// Characters in the name of a patient, treatment, feature or category.
pub const NAME_CHARS: usize = 200;
pub const PROGRAM_NAME_CHARS: usize = 64;
/// Beyond this, squares and sums of a value would leave the range of `f32`.
pub const MAGNITUDE: f64 = 1e15;

pub const TABLE_ROWS: usize = 5_000_000;
pub const ROW_BYTES: usize = 2 << 20;
pub const TABLE_COLUMNS: usize = 5_000;
/// Rows times chosen columns, and visits times model inputs.
pub const TABLE_CELLS: usize = 100_000_000;
pub const FEATURES: usize = 300;
pub const CATEGORY_VALUES: usize = 200;
/// Features after each category is spread over its values.
pub const MODEL_INPUTS: usize = 600;
pub const TREATMENTS: usize = 1_000;
pub const SECONDARY_OUTCOMES: usize = 8;
/// Of an ordered scale.
pub const LEVELS: usize = 50;
pub const EXCLUSIONS: usize = 100;
pub const HISTORY_VISITS: usize = 10_000;

pub const DRAWS: u32 = 256;
pub const SIMULATED_VISITS: usize = 20_000_000;
pub const SIMULATED_ROUNDS: usize = 1_000;

/// Patients times the horizon.
pub const EVALUATED_VISITS: usize = 5_000_000;
pub const COMPARED_VISITS: usize = 50_000;
pub const MONITORED_VISITS: i64 = 5_000;
pub const WALKTHROUGH_ROUNDS: usize = 100;
pub const PLANS: usize = 10;
pub const PLAN_STEPS: usize = 12;

pub const FEEDBACK_ENTRIES: usize = 200;
pub const FEEDBACK_BYTES: usize = 16 << 10;
pub const PAGE_ITEMS: i64 = 1_000;
/// A page of large items ends early.
pub const PAGE_BYTES: usize = 8 << 20;
pub const QUEUED_JOBS: i64 = 100;
pub const CONNECTIONS: usize = 4_096;
pub const REQUESTS_IN_FLIGHT: usize = 1_024;
/// Charts that are sent in more than one piece.
pub const LONG_CHARTS_IN_FLIGHT: usize = 64;
/// Request bodies held in memory at once, over all connections.
pub const BODY_BYTES_IN_FLIGHT: usize = 320 << 20;
/// Checkpoints held in memory for their downloads.
pub const DOWNLOAD_BYTES_IN_FLIGHT: usize = 128 << 20;

pub const HEADER_BYTES: usize = 64 << 10;

/// For a request's headers, and so also for an idle connection.
pub const HEADER_TIME: Duration = Duration::from_secs(10);
/// For a client that takes none of its answer.
pub const UNREAD_ANSWER_TIME: Duration = Duration::from_secs(30);
/// A body may take this long, plus a second for each [`BODY_BYTES_A_SECOND`] that has arrived.
pub const BODY_TIME: Duration = Duration::from_secs(10);
pub const BODY_BYTES_A_SECOND: usize = 64 << 10;
/// For the database's part in a care request.
pub const DATABASE_TIME: Duration = Duration::from_secs(4);
/// For the database's part in moving a dataset, a checkpoint or a whole program.
pub const BULK_DATABASE_TIME: Duration = Duration::from_secs(120);
