//! One statement, written once and run on either database.

use std::fmt::Write;

use futures_util::TryStreamExt;
use rusqlite::CachedStatement;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Postgres, SqlSafeStr, SqlStr};
use tokio::task::block_in_place;

use super::database::{Connection, Session};
use super::failure::in_time;
use super::record::{Cells, Record};
use crate::error::{Error, Result};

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

impl Value {
    /// The next cell, as a value of this one's type.
    fn read_alike(&self, cells: &mut Cells) -> Result<Self> {
        match self {
            Self::Integer(_) => Record::read(cells).map(Self::Integer),
            Self::Real(_) => Record::read(cells).map(Self::Real),
            Self::Text(_) => Record::read(cells).map(Self::Text),
            Self::Bytes(_) => Record::read(cells).map(Self::Bytes),
        }
    }
}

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

impl Statement {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(match value.into() {
            // Postgres refuses a NUL. No stored name has a control character, so another one finds as little.
            Value::Text(Some(name)) if name.contains('\0') => name.replace('\0', "\u{1}").into(),
            value => value,
        });
        self
    }

    /// To SQLite, `$2` is a name, which it numbers by where it first stands.
    fn on_sqlite(self, connection: &rusqlite::Connection) -> Result<CachedStatement<'_>> {
        let mut statement = connection.prepare_cached(&self.text.as_str().replace('$', "?"))?;
        for (place, value) in (1_usize..).zip(self.values) {
            match value {
                Value::Integer(value) => statement.raw_bind_parameter(place, value),
                Value::Real(value) => statement.raw_bind_parameter(place, value),
                Value::Text(value) => statement.raw_bind_parameter(place, value),
                Value::Bytes(value) => statement.raw_bind_parameter(place, value),
            }?;
        }
        Ok(statement)
    }

    fn on_postgres(self) -> Query<'static, Postgres, PgArguments> {
        self.values.into_iter().fold(sqlx::query(self.text), |query, value| match value {
            Value::Integer(value) => query.bind(value),
            Value::Real(value) => query.bind(value),
            Value::Text(value) => query.bind(value),
            Value::Bytes(value) => query.bind(value),
        })
    }

    /// Returns how many rows it changed. On SQLite only its wait for a lock has a time limit.
    pub async fn run(self, session: &mut Session) -> Result<u64> {
        let result = match session.start() {
            (Connection::Sqlite(connection), _) => {
                block_in_place(|| Ok(self.on_sqlite(connection)?.raw_execute()? as u64))
            }
            (Connection::Postgres(connection), patience) => {
                in_time(patience, self.on_postgres().execute(&mut **connection)).await.map(|done| done.rows_affected())
            }
        };
        session.finish(result)
    }

    pub async fn all<T: Record>(self, session: &mut Session) -> Result<Vec<T>> {
        let result = match session.start() {
            (Connection::Sqlite(connection), _) => block_in_place(|| {
                self.on_sqlite(connection)?.raw_query().and_then(|row| T::read(&mut Cells::Sqlite(row, 0))).collect()
            }),
            (Connection::Postgres(connection), patience) => {
                let rows = in_time(patience, self.on_postgres().fetch_all(&mut **connection)).await;
                rows.and_then(|rows| rows.into_iter().map(|row| T::read(&mut Cells::Postgres(&row, 0))).collect())
            }
        };
        session.finish(result)
    }

    pub async fn optional<T: Record>(self, session: &mut Session) -> Result<Option<T>> {
        Ok(self.all(session).await?.pop())
    }

    pub async fn one<T: Record>(self, session: &mut Session) -> Result<T> {
        self.optional(session).await?.ok_or_else(|| Error::internal("a query that always has a row had none"))
    }

    /// Hands over rows as they arrive, with the types of the values in `like`. On SQLite this blocks its thread.
    pub async fn each(
        self,
        session: &mut Session,
        like: &[Value],
        mut take: impl AsyncFnMut(Vec<Value>) -> Result<()>,
    ) -> Result<()> {
        let values = |mut cells: Cells| like.iter().map(|like| like.read_alike(&mut cells)).collect::<Result<_>>();
        match session.start().0 {
            Connection::Sqlite(connection) => {
                for row in self.on_sqlite(connection)?.raw_query().and_then(|row| values(Cells::Sqlite(row, 0))) {
                    take(row?).await?;
                }
            }
            Connection::Postgres(connection) => {
                let mut rows = self.on_postgres().fetch(&mut **connection);
                while let Some(row) = rows.try_next().await? {
                    take(values(Cells::Postgres(&row, 0))?).await?;
                }
            }
        }
        session.finish(Ok(()))
    }
}
