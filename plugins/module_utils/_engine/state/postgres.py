"""State in one PostgreSQL table, locked with advisory locks."""

from __future__ import annotations

import hashlib
import re
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ..errors import HearthError
from .store import HEAD, STOP, Lock, Store, label_in
from .store_errors import StoreError

if TYPE_CHECKING:
    from psycopg import Connection

_URL = re.compile(
    r"postgres(?:ql)?://(?:(?P<user>[^:@/]*)(?::(?P<password>[^@/]*))?@)?(?P<place>[^@?]*)(?:\?(?P<query>[^@]*))?"
)
_MALFORMED = (
    "state_store is not a valid PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
    "and percent-encode any @, / or % in its parts."
)
_PATIENCE = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# The server must drop a holder whose machine died (after about 60 s, which is later than the holder gives up),
# and must not drop one that is only waiting for the cloud.
_SESSION = """
    SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
        ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'),
        ('tcp_user_timeout', '60000'), ('idle_session_timeout', '0')) AS settings (name, wanted) USING (name)"""
_CREATE = """
    CREATE TABLE IF NOT EXISTS hearth_state (
        project text, region text, stack text, item text, data bytea NOT NULL,
        PRIMARY KEY (project, region, stack, item))"""
_UPSERT = """
    INSERT INTO hearth_state VALUES (%s, %s, %s, %s, %b)
    ON CONFLICT (project, region, stack, item) DO UPDATE SET data = excluded.data"""
_IS_LOCKED = """
    SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = database
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
        AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = %s"""
_OF_STACK = "FROM hearth_state WHERE project = %s AND region = %s AND stack = %s"
_HOLDER = "lock"


class Database:
    """Connections, and errors that are safe to show."""

    def __init__(self, url: str) -> None:
        parts = _URL.fullmatch(url)
        if not parts:
            raise HearthError(_MALFORMED)
        self._url = url
        user = f"{parts['user']}@" if parts["user"] else ""
        self.location = f"postgresql://{user}{parts['place']}"
        given = [parts["password"] or "", *re.findall(r"password=([^&]*)", parts["query"] or "")]
        self._passwords = [form for password in given if password for form in (password, unquote(password))]

    def connect(self) -> Connection[Any]:
        try:
            import psycopg
        except ImportError:
            raise HearthError(
                "A PostgreSQL state_store needs the Python package 'psycopg': install psycopg[binary]."
            ) from None
        try:
            options: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(self._url)
        except (psycopg.Error, ValueError):
            # libpq would quote the part that it cannot parse, which may be the password.
            raise HearthError(_MALFORMED) from None
        with self.explained():
            return psycopg.connect(autocommit=True, **{"application_name": "hearth", **_PATIENCE, **options})

    def rows(self, connection: Connection[Any], query: str, values: Sequence[Any] | None = None) -> list[Any]:
        """A table that nobody has written to yet is empty."""
        from psycopg.errors import UndefinedTable

        with self.explained(), suppress(UndefinedTable):
            cursor = connection.execute(query, values)
            return [row[0] for row in cursor] if cursor.description else []
        return []

    @contextmanager
    def explained(self) -> Iterator[None]:
        import psycopg

        try:
            yield
        except psycopg.Error as error:
            words = " ".join((error.diag.message_primary or str(error)).split())
            for password in self._passwords:
                words = words.replace(password, "******")
            raise StoreError(f"Cannot use the state store {self.location}: {words}") from None


class PostgresStore(Store):
    def __init__(self, url: str, project_id: str, region: str | None) -> None:
        self.database = Database(url)
        super().__init__(self.database.location, project_id, region)
        self.sessions: dict[str, Connection[Any]] = {}
        """By stack, the connection that holds its lock. Writes go through it, so none can outlive the lock."""
        self._shared: Connection[Any] | None = None

    def read(self, stack: str, item: str) -> bytes | None:
        found = self._rows(stack, f"SELECT data {_OF_STACK} AND item = %s", item)
        return bytes(found[0]) if found else None

    def write(self, stack: str, item: str, data: bytes) -> None:
        connection = self.connection(stack)
        from psycopg.errors import UndefinedTable

        values = (self._project, self._region, stack, item, data)
        with self.database.explained():
            try:
                connection.execute(_UPSERT, values)
            except UndefinedTable:
                with connection.transaction():
                    # IF NOT EXISTS fails when two sessions run it at once.
                    connection.execute("SELECT pg_advisory_xact_lock(%s)", [_lock_number("hearth_state")])
                    connection.execute(_CREATE)
                connection.execute(_UPSERT, values)

    def delete(self, stack: str, item: str) -> None:
        self._rows(stack, f"DELETE {_OF_STACK} AND item = %s", item)

    def items(self, stack: str) -> list[str]:
        return sorted(self._rows(stack, f"SELECT item {_OF_STACK} AND item <> %s", _HOLDER))

    def stacks(self) -> list[str]:
        query = "SELECT DISTINCT stack FROM hearth_state WHERE project = %s AND region = %s AND item <> %s"
        return self.database.rows(self.connection(), query, (self._project, self._region, _HOLDER))

    def _labels(self) -> dict[str, str]:
        query = "SELECT ARRAY[stack::bytea, data] FROM hearth_state WHERE project = %s AND region = %s AND item = %s"
        heads = self.database.rows(self.connection(), query, (self._project, self._region, HEAD))
        return dict.fromkeys(self.stacks(), "") | {
            bytes(stack).decode(): label_in(bytes(data)) for stack, data in heads
        }

    def lock(self, stack: str) -> Lock:
        return _AdvisoryLock(self, stack, _lock_number(f"hearth/{self._project}/{self._region}/{stack}"))

    def read_holder(self, connection: Connection[Any], stack: str) -> bytes:
        query = f"SELECT data {_OF_STACK} AND item = %s"
        return b"".join(self.database.rows(connection, query, (self._project, self._region, stack, _HOLDER)))

    def append_to_holder(self, connection: Connection[Any], stack: str, data: bytes) -> bool:
        """In one statement, so that the row of a holder that has just left is not made again."""
        query = (
            "UPDATE hearth_state SET data = data || %b "
            "WHERE project = %s AND region = %s AND stack = %s AND item = %s RETURNING 1"
        )
        return bool(self.database.rows(connection, query, (data, self._project, self._region, stack, _HOLDER)))

    def place(self, stack: str, item: str) -> str:
        return f"the row of hearth_state where {self._condition(stack, item)}"

    def copy_command(self, stack: str, source: str, target: str) -> str:
        return (
            f"INSERT INTO hearth_state SELECT project, region, stack, '{target}', data FROM hearth_state "
            f"WHERE {self._condition(stack, source)} "
            "ON CONFLICT (project, region, stack, item) DO UPDATE SET data = excluded.data;"
        )

    def connection(self, stack: str = "") -> Connection[Any]:
        if stack in self.sessions:
            return self.sessions[stack]
        if self._shared is None or self._shared.closed:
            self._shared = self.database.connect()
            weakref.finalize(self, self._shared.close)
        return self._shared

    def _rows(self, stack: str, query: str, *more: str) -> list[Any]:
        return self.database.rows(self.connection(stack), query, (self._project, self._region, stack, *more))

    def _condition(self, stack: str, item: str) -> str:
        return f"project = '{self._project}' AND region = '{self._region}' AND stack = '{stack}' AND item = '{item}'"


class _AdvisoryLock(Lock):
    """It lasts as long as its connection, which is therefore never opened again."""

    def __init__(self, store: PostgresStore, stack: str, number: int) -> None:
        self._store = store
        self._database = store.database
        self._stack = stack
        self._number = number
        self._session: Connection[Any] | None = None
        self._taken = False

    def acquire(self, holder: str) -> bool:
        if self._session is None:
            self._session = self._database.connect()
            self._database.rows(self._session, _SESSION)
        self._taken = all(self._database.rows(self._session, "SELECT pg_try_advisory_lock(%s)", [self._number]))
        if self._taken:
            self._store.sessions[self._stack] = self._session
            self._store.write(self._stack, _HOLDER, holder.encode(errors="replace"))
        return self._taken

    def is_held(self) -> bool:
        if self._session is not None and self._taken:
            with suppress(StoreError):
                return bool(self._database.rows(self._session, "SELECT 1"))
        return False

    def release(self) -> None:
        if self._session is None:
            return
        if self._taken:
            self._taken = False
            with suppress(StoreError):
                self._store.delete(self._stack, _HOLDER)
            # Closing would free it too, but only a moment after this run has ended.
            with suppress(StoreError):
                self._database.rows(self._session, "SELECT pg_advisory_unlock_all()")
            del self._store.sessions[self._stack]
        self._session.close()
        self._session = None

    def holder(self) -> str | None:
        if not self._database.rows(self._connection(), _IS_LOCKED, [self._number]):
            return None
        return self.rival() or "another run"

    def rival(self) -> str | None:
        row = self._store.read_holder(self._connection(), self._stack)
        return row.partition(STOP)[0].decode(errors="replace") or None

    def ask_to_stop(self) -> bool:
        return self._store.append_to_holder(self._connection(), self._stack, STOP)

    def is_asked_to_stop(self) -> bool:
        with suppress(StoreError):
            return self._taken and STOP in (self._store.read(self._stack, _HOLDER) or b"")
        return False

    def _connection(self) -> Connection[Any]:
        """A waiter makes do with one, as a server has only a hundred by default."""
        return self._session or self._store.connection()


def _lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) >> 1
