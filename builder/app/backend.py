"""What FiftyOne needs before it is imported: a database, our plugin, and no tracking."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

from ...core.checkup import PATIENCE, Check
from ...core.errors import UserError

HOST = "127.0.0.1"
PLUGIN = "@oddroad/curate"

_OPERATORS = ["keep", "reject", "undo", "accept_page", "step", "whole_frame"]
_STARTING_SECONDS = 60
_NO_MONGOD = """FiftyOne needs MongoDB, and no `mongod` was found. Do one of these:
  conda install -c conda-forge mongodb, or install it from www.mongodb.com, so that it is on PATH
  set FIFTYONE_DATABASE_URI to a running server"""


class Address(NamedTuple):
    port: int

    @classmethod
    def free(cls, port: int | None = None) -> Self:
        try:
            with socket.create_server((HOST, port or 0)) as probe:
                return cls(probe.getsockname()[1])
        except (OSError, OverflowError) as error:
            raise UserError(f"Port {port} is taken, or no port. Choose another.") from error

    def __str__(self) -> str:
        return f"{HOST}:{self.port}"

    def answers(self) -> bool:
        with suppress(OSError), socket.create_connection((HOST, self.port), 1):
            return True
        return False


def users_database() -> str | None:
    return os.environ.get("FIFTYONE_DATABASE_URI")


@contextmanager
def fiftyone_backend(folder: Path) -> Iterator[None]:
    """Unless the user has a database, one runs in `folder` meanwhile."""
    if "fiftyone" in sys.modules:
        raise UserError(
            "FiftyOne was imported with other settings. Call `curate` in a new process."
        )
    own = None if users_database() else Address.free()
    with TemporaryDirectory() as plugins:
        users_plugins = os.environ.get("FIFTYONE_PLUGINS_DIR", "~/fiftyone/__plugins__")
        _install_plugin(Path(plugins), Path(users_plugins).expanduser())
        os.environ.update(
            FIFTYONE_DATABASE_URI=users_database()
            or f"mongodb://{own}/?serverSelectionTimeoutMS=3000",
            FIFTYONE_DO_NOT_TRACK="true",
            FIFTYONE_PLUGINS_DIR=plugins,
            FIFTYONE_PLUGINS_CACHE_ENABLED="true",
            FIFTYONE_APP_GRID_ZOOM="6",
            FIFTYONE_LOGGING_LEVEL="WARNING",
            FIFTYONE_SERVER="1",
            FIFTYONE_SHOW_PROGRESS_BARS="false",
            FIFTYONE_EXECUTION_STORE_NOTIFICATION_SERVICE_DISABLED="true",
        )
        with _mongod(folder, own) if own else nullcontext():
            _connect()
            yield


def _install_plugin(folder: Path, users: Path) -> None:
    """FiftyOne scans one folder. This one has our plugin, and a link to the user's."""
    ours = folder / "oddroad"
    ours.mkdir()
    facts = {"name": PLUGIN, "js_bundle": "keys.js", "operators": _OPERATORS, "panels": ["review"]}
    (ours / "fiftyone.yml").write_text(json.dumps(facts))
    (ours / "__init__.py").write_text(f"from {__package__}.plugin import register\n")
    shutil.copy(Path(__file__).with_name("keys.js"), ours)
    with suppress(OSError):  # Windows may forbid links
        (folder / "yours").symlink_to(users.absolute(), target_is_directory=True)


def _connect() -> None:
    import atexit

    from fiftyone.core.odm import database
    from pymongo.errors import PyMongoError

    try:
        database.get_db_conn()
    except (OSError, ValueError, RuntimeError, PyMongoError) as error:
        raise UserError(
            f"Cannot use the database: {error}. Check FIFTYONE_DATABASE_URI."
        ) from error
    # As the last client, we would delete the user's datasets that are not marked persistent.
    atexit.unregister(database._delete_non_persistent_datasets_if_allowed)


def find_mongod() -> str:
    """FiftyOne's own, or one on PATH, or one in this environment though it is not activated."""
    own = str(distribution("fiftyone").locate_file("fiftyone/db/bin"))
    folders = own, os.environ.get("PATH", ""), str(Path(sys.executable).parent)
    if not (found := shutil.which("mongod", path=os.pathsep.join(folders))):
        raise UserError(_NO_MONGOD)
    return found


def check_database() -> Check:
    """Whether `curate` will have a database. None is started, and FiftyOne is not imported."""
    if uri := users_database():
        return _check_server(uri)
    try:
        program = find_mongod()
    except UserError as error:
        return Check("MongoDB", "note", "no `mongod` was found", str(error))
    try:
        said = subprocess.check_output([program, "--version"], timeout=_STARTING_SECONDS)
    except (OSError, subprocess.SubprocessError):
        cure = f"`{program} --version` may say why. Install one that suits this system."
        return Check("MongoDB", "failed", f"{program} does not run", cure)
    version = said.decode(errors="replace").strip().partition("\n")[0].strip()
    return Check("MongoDB", "ok", f"{program}, {version}")


def _check_server(uri: str) -> Check:
    """Neither the address nor an error's text is passed on: they may hold a password."""
    from pymongo import MongoClient
    from pymongo.errors import PyMongoError

    try:
        with MongoClient(uri, timeoutMS=1000 * PATIENCE) as client:
            version = client.server_info()["version"]
    except (PyMongoError, ValueError) as error:
        cure = "Start the server at FIFTYONE_DATABASE_URI, or mend or unset that variable."
        return Check("MongoDB", "failed", f"cannot connect ({type(error).__name__})", cure)
    return Check("MongoDB", "ok", f"version {version}, at FIFTYONE_DATABASE_URI")


@contextmanager
def _mongod(folder: Path, address: Address) -> Iterator[None]:
    """FiftyOne's wrapper for services ends it with this process, however that ends."""
    from fiftyone.core.service import Service

    data, journal = folder.resolve() / "mongodb", folder.resolve() / "mongodb.log"
    arguments = [find_mongod(), "--dbpath", str(data), "--logpath", str(journal), "--logappend"]
    arguments += ["--bind_ip", HOST, "--port", str(address.port), "--wiredTigerCacheSizeGB", "1"]
    arguments += [] if sys.platform == "win32" else ["--nounixsocket"]
    data.mkdir(exist_ok=True)
    _end_stray(data)
    service: Any = type("Mongod", (Service,), {"service_name": "oddroad", "command": arguments})()
    try:
        deadline = time.monotonic() + _STARTING_SECONDS
        while not address.answers():
            if service.child.poll() is not None or time.monotonic() > deadline:
                raise UserError(
                    f"MongoDB did not start: see {journal}.\n"
                    f"You may delete {folder}: the decisions are not in it."
                )
            time.sleep(0.05)
        yield
    finally:
        service.stop()


def _end_stray(data: Path) -> None:
    """A kill may have left the last one running. The caller's lock says that nobody uses it."""
    import psutil

    with suppress(OSError, ValueError, psutil.Error):
        stray = psutil.Process(int((data / "mongod.lock").read_text()))
        if str(data) in stray.cmdline():
            stray.terminate()
            stray.wait(_STARTING_SECONDS)
