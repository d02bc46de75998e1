"""Files that hold a user's pictures in a form that is not read."""

from pathlib import Path

from ...core.errors import log, plural, some
from ...core.folders import users_files
from ...core.names import name_below
from ...core.pictures import SUFFIXES

_PHOTOS = ".heic .heif .hif .avif .jxl .jp2 .ppm .pgm .psd .exr"
_RAW_PHOTOS = ".dng .cr2 .cr3 .nef .arw .raf .orf .rw2"
_CURES = {
    f"{_PHOTOS} {_RAW_PHOTOS}": "Save such pictures as JPEG or PNG.",
    ".zip .tar .tgz .gz .7z .rar": "Unpack such archives.",
}
_VIDEOS = {".mp4 .mov .avi .mkv .ts .hevc": "Save frames of such videos as JPEG or PNG."}


def note_unread(folder: Path, videos: bool = False) -> None:
    """Name those that have no picture or folder of their name beside them."""
    cures = _CURES | _VIDEOS if videos else _CURES
    files = users_files(folder, {*SUFFIXES, *" ".join(cures).split()})
    read = {path.with_suffix("") for path in files if path.suffix.lower() in SUFFIXES}
    unread = [
        path
        for path in files
        if (bare := path.with_name(path.stem.removesuffix(".tar"))) not in read
        and not bare.is_dir()
    ]
    for suffixes, cure in cures.items():
        paths = (it for it in unread if it.suffix.lower() in suffixes.split())
        if kind := [name_below(folder, it) for it in paths]:
            log.warning(f"{plural(len(kind), 'file')} in {folder} not read: {some(kind)}. {cure}")
