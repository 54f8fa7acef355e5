//! One statement, written once and run on either database.

use std::fmt::Write;

use futures_util::future::ready;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Column, Decode, FromRow, Row, SqlSafeStr, SqlStr, Type, TypeInfo};

use super::session::{Connection, Session};
use crate::error::{Error, Result};
use crate::limits;

/// A row of either database as a Rust value.
pub trait FromEitherRow: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + 'static {}

impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + 'static> FromEitherRow for T {}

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
into_value!(bool => Integer, i64 => Integer, f64 => Real, String => Text, &String => Text, &str => Text, Vec<u8> => Bytes);

/// A row of [`Value`]s from values of any of their types.
macro_rules! row {
    ($($value:expr),* $(,)?) => { [$($crate::store::driver::Value::from($value)),*] };
}
pub(in crate::store) use row;

/// A row of any table, by the types of its columns.
pub struct Cells(pub Vec<Value>);

impl<'r, R: Row> FromRow<'r, R> for Cells
where
    usize: sqlx::ColumnIndex<R>,
    i64: Decode<'r, R::Database> + Type<R::Database>,
    f64: Decode<'r, R::Database> + Type<R::Database>,
    String: Decode<'r, R::Database> + Type<R::Database>,
    Vec<u8>: Decode<'r, R::Database> + Type<R::Database>,
{
    fn from_row(row: &'r R) -> sqlx::Result<Self> {
        let cell = |place: usize| match row.column(place).type_info().name() {
            "INTEGER" | "INT8" => row.try_get(place).map(Value::Integer),
            "REAL" | "FLOAT8" => row.try_get(place).map(Value::Real),
            "BLOB" | "BYTEA" => row.try_get(place).map(Value::Bytes),
            _ => row.try_get(place).map(Value::Text),
        };
        (0..row.len()).map(cell).collect::<sqlx::Result<_>>().map(Self)
    }
}

impl Cells {
    pub fn bytes(&self) -> usize {
        let bytes = |value: &Value| match value {
            Value::Text(Some(text)) => text.len(),
            Value::Bytes(Some(bytes)) => bytes.len(),
            _ => 8,
        };
        self.0.iter().map(bytes).sum()
    }
}

/// One page of a list.
pub struct Paged<T> {
    pub items: Vec<T>,
    /// Whether it ended for its size, so that more may follow.
    pub is_full: bool,
}

impl<T> Paged<T> {
    pub fn try_map<U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<Paged<U>> {
        Ok(Paged { items: self.items.into_iter().map(convert).collect::<Result<_>>()?, is_full: self.is_full })
    }
}

pub struct Statement {
    text: SqlStr,
    values: Vec<Value>,
}

pub fn sql(text: &'static str) -> Statement {
    Statement { text: text.into_sql_str(), values: Vec::new() }
}

/// Joins pieces of SQL. No caller's text may be among them.
pub fn joined(pieces: &[&str]) -> Statement {
    Statement { text: AssertSqlSafe(pieces.join(" ")).into_sql_str(), values: Vec::new() }
}

/// `before`, then `VALUES` with these rows, then `after`.
pub fn with_rows<R: IntoIterator<Item = Value>>(
    session: &Session,
    before: &str,
    rows: impl IntoIterator<Item = R>,
    after: &str,
) -> Statement {
    let mut text = format!("{before} VALUES");
    let mut values = Vec::new();
    for row in rows {
        text.push_str(if values.is_empty() { " (" } else { "), (" });
        for (index, value) in row.into_iter().enumerate() {
            values.push(value);
            text.push_str(if index == 0 { "" } else { "," });
            // SQLite looks up a numbered parameter by a linear search.
            if session.is_sqlite() {
                text.push('?')
            } else {
                write!(text, "${}", values.len()).expect("a string grows")
            }
        }
    }
    Statement { text: AssertSqlSafe(text + ") " + after).into_sql_str(), values }
}

/// The statement as a query of the database that its use calls for.
macro_rules! query {
    ($statement:expr) => {
        $statement.values.into_iter().fold(sqlx::query($statement.text), |query, value| match value {
            Value::Integer(value) => query.bind(value),
            Value::Real(value) => query.bind(value),
            Value::Text(value) => query.bind(value),
            Value::Bytes(value) => query.bind(value),
        })
    };
}

impl Statement {
    /// Several statements as one, for SQLite. Their parameters must be unnumbered.
    pub(super) fn script(statements: impl IntoIterator<Item = Self>) -> Self {
        let (mut text, mut values) = (String::new(), Vec::new());
        for statement in statements {
            text.extend([statement.text.as_str(), ";"]);
            values.extend(statement.values);
        }
        Self { text: AssertSqlSafe(text).into_sql_str(), values }
    }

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
        let result = match session.start() {
            (Connection::Sqlite(connection), timeout) => {
                timeout.over(query!(self).execute(&mut **connection)).await.map(|done| done.rows_affected())
            }
            (Connection::Postgres(connection), timeout) => {
                timeout.over(query!(self).execute(&mut **connection)).await.map(|done| done.rows_affected())
            }
        };
        session.finish(result)
    }

    /// The rows as they arrive. Call it between the session's `start` and `finish`.
    pub fn stream<T: FromEitherRow>(self, connection: &mut Connection) -> BoxStream<'_, sqlx::Result<T>> {
        match connection {
            Connection::Sqlite(connection) => {
                query!(self).fetch(&mut **connection).and_then(|row: SqliteRow| ready(T::from_row(&row))).boxed()
            }
            Connection::Postgres(connection) => {
                query!(self).fetch(&mut **connection).and_then(|row: PgRow| ready(T::from_row(&row))).boxed()
            }
        }
    }

    pub async fn all<T: FromEitherRow>(self, session: &mut Session) -> Result<Vec<T>> {
        let (connection, timeout) = session.start();
        let result = timeout.over(self.stream(connection).try_collect()).await;
        session.finish(result)
    }

    /// The rows of a statement with this `LIMIT`, or as many of them as make a large page.
    pub async fn page<T: FromEitherRow>(
        self,
        session: &mut Session,
        limit: i64,
        bytes_of: fn(&T) -> usize,
    ) -> Result<Paged<T>> {
        let (connection, timeout) = session.start();
        let mut rows = self.stream(connection);
        let read = async move {
            let (mut items, mut bytes) = (Vec::new(), 0);
            while bytes < limits::PAGE_BYTES
                && let Some(item) = rows.try_next().await?
            {
                bytes += bytes_of(&item);
                items.push(item);
            }
            Ok::<_, Error>(Paged { is_full: bytes >= limits::PAGE_BYTES || items.len() as i64 == limit, items })
        };
        let result = timeout.over(read).await;
        // Rows that were left unread would keep the connection's view of the database open.
        match result.as_ref().is_ok_and(|page| page.is_full && (page.items.len() as i64) < limit) {
            true => result,
            false => session.finish(result),
        }
    }

    pub async fn optional<T: FromEitherRow>(self, session: &mut Session) -> Result<Option<T>> {
        Ok(self.all(session).await?.pop())
    }

    /// The one column of each row.
    pub async fn values<T>(self, session: &mut Session) -> Result<Vec<T>>
    where
        (T,): FromEitherRow,
    {
        Ok(self.all(session).await?.into_iter().map(|(value,)| value).collect())
    }

    pub async fn value<T>(self, session: &mut Session) -> Result<Option<T>>
    where
        (T,): FromEitherRow,
    {
        Ok(self.values(session).await?.pop())
    }

    pub async fn one_value<T>(self, session: &mut Session) -> Result<T>
    where
        (T,): FromEitherRow,
    {
        self.value(session).await?.ok_or_else(|| Error::internal("a query that always has a row had none"))
    }
}
