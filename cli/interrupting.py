"""Ctrl-C ends a command quietly, wherever it strikes."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STATUS = 130  # as shells report it


@contextmanager
def quiet_interrupts() -> Iterator[None]:
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # a job that ignores it
        yield
        return
    was_pressed = False

    def interrupt(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = _interrupt_again
    try:
        yield
    except BaseException:
        if was_pressed:  # a library that was being imported turns it into any other error
            sys.exit(_STATUS)
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # while threads end, it simply kills


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Within a finaliser, Python would print the interrupt, and go on with the work."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)
