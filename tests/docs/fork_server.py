"""An `mjgd` command that forks a process with the imports done, which are most of a short run.

python -m tests.docs.fork_server FOLDER
It writes the command FOLDER/mjgd, prints a line, and serves until its standard input closes.
Each call has the caller's arguments, folder, environment and three standard streams.
"""

import gc
import marshal
import os
import pkgutil
import select
import signal
import socket
import sys
import traceback
from importlib import import_module
from pathlib import Path

import mjgd
from mjgd.cli import main

# A socket's path has at most about 100 bytes, so both ends name it from its own folder.
_COMMAND = """#!/bin/sh
''':'
exec '{python}' -IS "$0" "$@"
'''
import _socket, marshal, os, sys
call = marshal.dumps((sys.argv[1:], os.getcwd(), dict(os.environ)))
os.chdir(os.path.dirname(sys.argv[0]))
server = _socket.socket(_socket.AF_UNIX)
server.connect("socket")
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
server.sendall(call)
sys.exit(int(server.recv(8)))
"""
_IMPORTED_WHERE_USED = ("scipy.sparse", "scipy.special", "pyarrow.parquet", "pyarrow.compute")


def import_everything():
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # as `main` does
    for module in pkgutil.walk_packages(mjgd.__path__, "mjgd."):
        if module.name != "mjgd.__main__":
            import_module(module.name)
    for name in _IMPORTED_WHERE_USED:
        import_module(name)
    gc.freeze()


def _answer(caller):
    for number, stream in enumerate(socket.recv_fds(caller, 1, 3)[1]):
        os.dup2(stream, number)
    # The old objects remember whether the server's own streams could seek.
    sys.stdin, sys.stdout, sys.stderr = os.fdopen(0), os.fdopen(1, "w"), os.fdopen(2, "w", 1)
    arguments, folder, environment = marshal.load(caller.makefile("rb"))
    sys.argv = ["mjgd", *arguments]
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    try:
        main(prog_name="mjgd")
    except SystemExit as ending:
        sys.stdout.flush()
        sys.stderr.flush()
        caller.sendall(b"%d" % (ending.code or 0))
    except BaseException:
        traceback.print_exc()
        caller.sendall(b"99")  # which no page expects


def _serve(folder):
    import_everything()
    os.chdir(folder)
    Path("mjgd").write_text(_COMMAND.format(python=sys.executable))
    Path("mjgd").chmod(0o755)
    server = socket.create_server("socket", family=socket.AF_UNIX)
    print("ready", flush=True)
    children = []
    while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
        with server.accept()[0] as caller:
            if child := os.fork():
                children.append(child)
                continue
            try:
                _answer(caller)
            finally:
                os._exit(0)
    for child in children:
        os.kill(child, signal.SIGKILL)  # in case it hangs
        os.waitpid(child, 0)


if __name__ == "__main__":
    _serve(sys.argv[1])
