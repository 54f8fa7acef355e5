//! The API's description, generated from the route table, and its offline viewer.

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::Html;
use axum::routing::get;
use utoipa::OpenApi;
use utoipa::openapi::path::{Operation, Paths};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, ResponseBuilder};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::app::App;
use super::problem::{MEDIA_TYPE, Problem};
use super::{plain_schemas, routes};

#[derive(OpenApi)]
#[openapi(info(title = "regimen"), components(schemas(Problem)))]
struct Base;

fn operations(paths: &mut Paths) -> impl Iterator<Item = &mut Operation> {
    let items = paths.paths.values_mut();
    items.flat_map(|item| [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete]).flatten()
}

pub fn openapi_yaml() -> String {
    let mut api = Base::openapi();
    for (grant, routes) in routes::table() {
        let mut group = routes.into_openapi();
        // The empty requirement stands for a server without tokens.
        let either = || vec![SecurityRequirement::new("token", [""; 0]), SecurityRequirement::default()];
        operations(&mut group.paths).for_each(|operation| operation.security = grant.map(|_| either()));
        api.merge(group);
    }
    api.info.license = None;
    api.info.contact = None;
    let components = api.components.get_or_insert_default();
    plain_schemas::simplify(&mut components.schemas);
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem =
        ResponseBuilder::new().description("A problem document (RFC 9457)").content(MEDIA_TYPE, problem).build();
    for operation in operations(&mut api.paths) {
        for (status, response) in &mut operation.responses.responses {
            if let (RefOr::T(response), Ok(status)) = (response, status.parse::<StatusCode>())
                && response.description.is_empty()
            {
                response.description = status.canonical_reason().unwrap_or_default().to_owned();
            }
        }
        operation.responses.responses.insert("default".to_owned(), problem.clone().into());
    }
    api.to_yaml().expect("the description is plain data")
}

pub fn docs() -> Router<App> {
    static YAML: std::sync::LazyLock<String> = std::sync::LazyLock::new(openapi_yaml);
    // By default the viewer would send the description's address to swagger.io.
    let viewer = SwaggerUi::new("/docs/viewer").config(Config::new(["/openapi.yaml"]).validator_url("none"));
    Router::from(viewer)
        .route("/docs", get(Html(include_str!("docs.html"))))
        .route("/openapi.yaml", get(async || ([(header::CONTENT_TYPE, "application/yaml")], YAML.as_str())))
}
