"""Temporary folders that do not outlive c10k, however it ends."""
import atexit
import os
import shutil
import subprocess
import tempfile
from functools import cache


@cache
def root() -> str:
    """A second process removes it when its pipe closes, which happens after SIGKILL too."""
    path = tempfile.mkdtemp(prefix="c10k-")
    os.chmod(path, 0o711)  # a server may run inside as another user
    cleaner = subprocess.Popen(
        ["sh", "-c", 'read -r _; rm -rf "$0" || { sleep 2; rm -rf "$0"; }', path], cwd="/",
        stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
        start_new_session=True)
    atexit.register(cleaner.communicate)
    return path


@cache
def first_copy(file: str) -> str:
    """So that every trial sends the same, whatever becomes of the file."""
    return str(shutil.copy(file, tempfile.mkdtemp(dir=root())))


@cache
def file_with(content: bytes) -> str:
    """Only this user can read it."""
    with tempfile.NamedTemporaryFile(dir=root(), delete=False) as file:
        file.write(content)
    return file.name


def folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="", dir=root())
