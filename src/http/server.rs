//! Accepting connections. axum's own loop has no limit on their number, and none on a slow client's headers.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::seats::{Seat, Seats};
use crate::limits;

/// Docker kills a container ten seconds after asking it to stop.
const DRAIN_TIME: Duration = Duration::from_secs(8);

/// Serves until `stop`, and then lets the requests under way finish.
pub async fn serve(mut listener: TcpListener, router: Router, stop: CancellationToken) {
    let mut seats = Seats::new();
    let connections = TaskTracker::new();
    // Turns the handlers into their final services now, and not once a request.
    let router: Router = router.with_state(());
    loop {
        let next = async { (Listener::accept(&mut listener).await.0, seats.take().await) };
        let Some((stream, seat)) = stop.run_until_cancelled(next).await else { break };
        connections.spawn(converse(stream, seat, router.clone(), stop.child_token()));
    }
    drop(listener);
    connections.close();
    if tokio::time::timeout(DRAIN_TIME, connections.wait()).await.is_err() {
        tracing::warn!("some requests did not finish in time");
    }
}

async fn converse(stream: TcpStream, seat: Seat, router: Router, stop: CancellationToken) {
    // Either fails only on a connection that is gone already.
    let _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = rustix::net::sockopt::set_tcp_user_timeout(&stream, limits::UNREAD_ANSWER_TIME.as_millis() as u32);
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: hyper::Request<_>| {
        seat.occupant.hear();
        request.extensions_mut().insert(seat.occupant.clone());
        seat.occupant.clone().served_by(router.call(request))
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits::HEADER_TIME)
        .max_buf_size(limits::HEADER_BYTES)
        .max_header_size(limits::HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = seat.occupant.evicted.cancelled() => {}
        () = stop.cancelled() => {}
    }
    // hyper would wait for the rest of a first request's headers.
    if seat.occupant.has_asked() {
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            biased;
            _ = connection => {}
            () = seat.occupant.overstays() => {}
        }
    }
}
