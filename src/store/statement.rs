//! One statement, written once and run on either database.

use std::fmt::Write;

use futures_util::stream::{BoxStream, StreamExt};
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, FromRow, Row, SqlSafeStr, SqlStr};

use super::database::{Connection, Session, unavailable};
use crate::error::{Error, Result};

/// Each mix of sizes that goes together is a prepared statement of its own, so there may not be many.
const FEW_VALUES: usize = 160;

/// Postgres needs to know the type even of a null.
#[derive(Debug, Clone)]
pub enum Value {
    Integer(Option<i64>),
    Real(Option<f64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

macro_rules! into_value {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(Some(value.into()))
            }
        }
        impl From<Option<$type>> for Value {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map(Into::into))
            }
        }
    )*};
}
into_value!(i64 => Integer, f64 => Real, String => Text, &String => Text, &str => Text, Vec<u8> => Bytes);

/// A row of [`Value`]s from values of any of their types.
macro_rules! row {
    ($($value:expr),* $(,)?) => { [$($crate::store::statement::Value::from($value)),*] };
}
pub(super) use row;

pub trait Record: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin> Record for T {}

pub struct Statement {
    text: SqlStr,
    values: Vec<Value>,
}

pub fn sql(text: &'static str) -> Statement {
    Statement { text: text.into_sql_str(), values: Vec::new() }
}

/// Joins pieces of SQL. They are static, so no caller's text can be among them.
pub fn joined(pieces: &[&'static str]) -> Statement {
    Statement { text: AssertSqlSafe(pieces.join(" ")).into_sql_str(), values: Vec::new() }
}

/// A pragma takes no parameters.
pub fn pragma(name: &'static str, value: i64) -> Statement {
    Statement { text: AssertSqlSafe(format!("PRAGMA {name} = {value}")).into_sql_str(), values: Vec::new() }
}

/// `before`, then `VALUES` with these rows, then `after`.
pub fn with_rows<R: IntoIterator<Item = Value>>(
    session: &Session,
    before: &[&'static str],
    rows: impl IntoIterator<Item = R>,
    after: &'static str,
) -> Statement {
    let (mut text, mut values, numbered) = (before.join(" ") + " VALUES", Vec::new(), !session.is_sqlite());
    for row in rows {
        text.push_str(if values.is_empty() { " (" } else { "), (" });
        for (index, value) in row.into_iter().enumerate() {
            values.push(value);
            // SQLite looks up a numbered parameter by a linear search.
            text.push_str(if index == 0 { "" } else { "," });
            if numbered { write!(text, "${}", values.len()).expect("a string grows") } else { text.push('?') }
        }
    }
    Statement { text: AssertSqlSafe(text + ") " + after).into_sql_str(), values }
}

/// Runs statements in order, and returns the rows of them all. None may have numbered parameters on SQLite.
///
/// Each trip to SQLite's thread takes longer than a small statement does, so small ones go together.
pub async fn in_order<T: Record>(statements: Vec<Statement>, session: &mut Session) -> Result<Vec<T>> {
    if session.is_sqlite() && statements.iter().map(|statement| statement.values.len()).sum::<usize>() <= FEW_VALUES {
        let text = statements.iter().map(|statement| statement.text.as_str()).collect::<Vec<_>>().join("; ");
        let values = statements.into_iter().flat_map(|statement| statement.values).collect();
        return Statement { text: AssertSqlSafe(text).into_sql_str(), values }.all(session).await;
    }
    let mut rows = Vec::new();
    for statement in statements {
        rows.extend(statement.all(session).await?);
    }
    Ok(rows)
}

/// Evaluates `$run` with `$query` and `$executor` bound for whichever database the connection is to.
macro_rules! on_either {
    ($statement:expr, $connection:expr, |$query:ident, $executor:ident| $run:expr) => {
        match $connection {
            Connection::Sqlite(connection) => on_either!(@one $statement, connection, $query, $executor, $run),
            Connection::Postgres(connection) => on_either!(@one $statement, connection, $query, $executor, $run),
        }
    };
    (@one $statement:expr, $connection:ident, $query:ident, $executor:ident, $run:expr) => {{
        let $query = $statement.values.into_iter().fold(sqlx::query($statement.text), |query, value| match value {
            Value::Integer(value) => query.bind(value),
            Value::Real(value) => query.bind(value),
            Value::Text(value) => query.bind(value),
            Value::Bytes(value) => query.bind(value),
        });
        let $executor = &mut **$connection;
        $run
    }};
}

async fn in_time<T>(patience: std::time::Duration, work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(patience, work).await.map_err(|_| unavailable("it did not answer in time"))??)
}

impl Statement {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(match value.into() {
            // Postgres refuses a NUL. No stored name has a control character, so another one finds as little.
            Value::Text(Some(name)) if name.contains('\0') => name.replace('\0', "\u{1}").into(),
            value => value,
        });
        self
    }

    /// Returns how many rows it changed.
    pub async fn run(self, session: &mut Session) -> Result<u64> {
        let (connection, patience) = session.start();
        let result = on_either!(self, connection, |query, executor| {
            in_time(patience, query.execute(executor)).await.map(|done| done.rows_affected())
        });
        session.finish(result)
    }

    pub async fn all<T: Record>(self, session: &mut Session) -> Result<Vec<T>> {
        let (connection, patience) = session.start();
        let result = on_either!(self, connection, |query, executor| {
            in_time(patience, query.try_map(|row| T::from_row(&row)).fetch_all(executor)).await
        });
        session.finish(result)
    }

    pub async fn optional<T: Record>(self, session: &mut Session) -> Result<Option<T>> {
        Ok(self.all(session).await?.pop())
    }

    pub async fn one<T: Record>(self, session: &mut Session) -> Result<T> {
        self.optional(session).await?.ok_or_else(|| Error::internal("a query that always has a row had none"))
    }

    /// Rows as they arrive, with the types of the values in `like`.
    pub fn stream<'a>(self, session: &'a mut Session, like: &'a [Value]) -> BoxStream<'a, sqlx::Result<Vec<Value>>> {
        on_either!(self, session.connection(), |query, executor| {
            let rows = query.fetch(executor).map(move |row| {
                let row = row?;
                let column = |(index, like): (usize, &Value)| match like {
                    Value::Integer(_) => row.try_get(index).map(Value::Integer),
                    Value::Real(_) => row.try_get(index).map(Value::Real),
                    Value::Text(_) => row.try_get(index).map(Value::Text),
                    Value::Bytes(_) => row.try_get(index).map(Value::Bytes),
                };
                like.iter().enumerate().map(column).collect()
            });
            rows.boxed()
        })
    }
}
