//! serde's flattened and tagged types are described by nested `allOf` and `oneOf`, which generators of clients cannot
//! follow. Each becomes one object here, in which a member is required only if every variant has it.

use std::collections::BTreeMap;

use utoipa::openapi::schema::{AnyOf, ArrayItems, Object, Schema};
use utoipa::openapi::{Ref, RefOr};

type Schemas = BTreeMap<String, RefOr<Schema>>;

pub fn simplify(schemas: &mut Schemas) {
    let before = schemas.clone();
    for (name, schema) in schemas {
        let (RefOr::T(schema), item) =
            (schema, name.strip_prefix("Listing_").filter(|item| before.contains_key(*item)))
        else {
            continue;
        };
        match schema {
            // A page would otherwise repeat its item's description.
            Schema::Object(page) => {
                if let (Some(item), Some(RefOr::T(Schema::Array(items)))) = (item, page.properties.get_mut("items")) {
                    items.items = ArrayItems::from(RefOr::<Schema>::from(Ref::from_schema_name(item)));
                }
            }
            Schema::OneOf(named) if named.items.iter().all(|item| matches!(item, RefOr::Ref(_))) => {}
            _ => *schema = as_object(&RefOr::T(schema.clone()), &before).map_or(schema.clone(), Schema::Object),
        }
    }
}

fn as_object(schema: &RefOr<Schema>, all: &Schemas) -> Option<Object> {
    let (parts, are_variants, description) = match schema {
        RefOr::Ref(reference) => return as_object(all.get(reference.ref_location.rsplit('/').next()?)?, all),
        RefOr::T(Schema::Object(object)) => return Some(object.clone()).filter(|object| !object.properties.is_empty()),
        RefOr::T(Schema::AllOf(whole)) => (&whole.items, false, &whole.description),
        RefOr::T(Schema::OneOf(choice)) => (&choice.items, true, &choice.description),
        RefOr::T(_) => return None,
    };
    let parts: Vec<Object> = parts.iter().map(|part| as_object(part, all)).collect::<Option<_>>()?;
    let mut whole = parts.into_iter().reduce(|whole, part| merged(whole, part, are_variants))?;
    (whole.description, whole.additional_properties) = (description.clone(), None);
    Some(whole)
}

fn merged(mut whole: Object, part: Object, are_variants: bool) -> Object {
    match are_variants {
        true => whole.required.retain(|name| part.required.contains(name)),
        false => whole.required.extend(part.required),
    }
    for (name, new) in part.properties {
        match (whole.properties.entry(name).or_insert(new.clone()), new) {
            (old, new) if *old == new => {}
            (
                RefOr::T(Schema::Object(Object { enum_values: Some(tags), .. })),
                RefOr::T(Schema::Object(Object { enum_values: Some(more), .. })),
            ) => tags.extend(more),
            (RefOr::T(Schema::AnyOf(choice)), new) => choice.items.push(new),
            (old, new) => {
                let mut choice = AnyOf::new();
                choice.items = vec![old.clone(), new];
                *old = Schema::AnyOf(choice).into();
            }
        }
    }
    whole
}
