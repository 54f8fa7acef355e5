//! The HTTP interface: routes and problem documents. No SQL, no maths.

mod app;
mod console;
mod extract;
mod metrics;
mod middleware;
mod openapi;
mod paging;
mod plain_schemas;
mod problem;
mod router;
mod routes;
mod seats;
mod server;

pub use app::Shared;
pub use openapi::openapi_yaml;
pub use router::router;
pub use server::serve;
