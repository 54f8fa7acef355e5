//! Accepting connections. axum's own loop has no limit on their number, and none on a slow client's headers.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::limits;

/// Docker kills a container ten seconds after asking it to stop.
const DRAIN_TIME: Duration = Duration::from_secs(8);

/// Serves until `stop`, and then lets the requests under way finish.
pub async fn serve(mut listener: TcpListener, router: Router, stop: CancellationToken) {
    let (places, draining) = (Arc::new(Semaphore::new(limits::CONNECTIONS)), GracefulShutdown::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(limits::HEADER_TIME)
        .max_buf_size(limits::HEADER_BYTES)
        .max_header_size(limits::HEADER_BYTES);
    // Turns the handlers into their final services now, and not once a request.
    let router: Router = router.with_state(());
    loop {
        let next = async { (places.clone().acquire_owned().await, Listener::accept(&mut listener).await.0) };
        let Some((place, stream)) = stop.run_until_cancelled(next).await else { break };
        // Either fails only on a connection that is gone already.
        let _ = stream.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = rustix::net::sockopt::set_tcp_user_timeout(&stream, limits::UNREAD_ANSWER_TIME.as_millis() as u32);
        let connection =
            draining.watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone())));
        tokio::spawn(async move { drop((connection.await, place)) });
    }
    drop(listener);
    if tokio::time::timeout(DRAIN_TIME, draining.shutdown()).await.is_err() {
        tracing::warn!("some requests did not finish in time");
    }
}
