"""Runs a command that opens a shell, on a terminal whose size changes, and prints the command's exit code."""

import os
import pty
import select
import sys
import termios

pid, terminal = pty.fork()
if pid == 0:
    termios.tcsetwinsize(0, (30, 100))
    os.execvp(sys.argv[1], sys.argv[1:])

screen = b""


def expect(text, asking=None):
    """Reads until `text` shows. A size takes effect at some point, so the question is repeated."""
    global screen
    while text not in screen:
        if select.select([terminal], [], [], 0.2)[0]:
            try:
                screen += os.read(terminal, 4096)
            except OSError:
                sys.exit(f"{text} is not in {screen}")
        elif asking:
            os.write(terminal, asking + b"\n")
    screen = screen.split(text, 1)[1]


expect(b"# ")
expect(b"30 100", asking=b"stty size")
termios.tcsetwinsize(terminal, (40, 120))
expect(b"40 120", asking=b"stty size")
os.write(terminal, b"sh -c 'echo on-$TERM; exec sleep 600'\n")
expect(b"on-xterm")
os.write(terminal, b"\x03")
expect(b"# ")
os.write(terminal, b"echo status-$?; exit 3\n")
expect(b"status-130")
print("exit code", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
