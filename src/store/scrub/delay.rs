//! How much a scrub may take on, and why one is put off.

/// Writes wait during a rewrite, which up to this size takes about a second.
pub const SMALL_BYTES: i64 = 128 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Small,
    Any,
}

impl Extent {
    pub fn allows(self, bytes: i64) -> bool {
        self == Self::Any || bytes <= SMALL_BYTES
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Delay {
    Reader,
    Disk,
    LargeFile,
    LargeTable,
    NotOwner,
    UnderWay,
    Failure,
}

impl Delay {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Reader => "a long read, such as a backup, still sees the old rows; it finishes by itself after that",
            Self::Disk => "the disk has no room to rewrite the database; it finishes by itself once there is",
            Self::LargeFile => "the database is large; it finishes by itself at a quiet time, or within a day",
            Self::LargeTable => {
                "the tables are large, and care must wait while they are rewritten; run `regimen scrub`"
            }
            Self::NotOwner => "this role may not rewrite the tables; run `regimen scrub` as the database's owner",
            Self::UnderWay => "the database is still being rewritten; it finishes by itself",
            Self::Failure => "the database could not be rewritten; it is tried again, and finishes by itself",
        }
    }
}
