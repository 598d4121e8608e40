"""Joins standard input and output to a WebSocket of the API, opened as virtctl opens it."""

import os
import sys
import threading

import websocket

socket = websocket.create_connection(
    open("url").read().strip().replace("https", "wss", 1) + sys.argv[1],
    subprotocols=["plain.kubevirt.io"],
    sslopt={"ca_certs": "ca.pem", "certfile": "admin.pem"},
    suppress_origin=True,
)


def send():
    while data := os.read(0, 65536):
        socket.send_binary(data)
    socket.send_close()


os.write(1, b"+")
threading.Thread(target=send, daemon=True).start()
while True:
    opcode, data = socket.recv_data()
    if opcode == websocket.ABNF.OPCODE_CLOSE:
        break
    assert opcode == websocket.ABNF.OPCODE_BINARY, opcode
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
