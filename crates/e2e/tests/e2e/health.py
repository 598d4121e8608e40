"""A gRPC server whose service `up` is healthy, and whose service `down` is not."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

services = health.HealthServicer()
services.set("up", health_pb2.HealthCheckResponse.SERVING)
services.set("down", health_pb2.HealthCheckResponse.NOT_SERVING)
server = grpc.server(ThreadPoolExecutor(2))
health_pb2_grpc.add_HealthServicer_to_server(services, server)
server.add_insecure_port("0.0.0.0:5005")
server.start()
print("listening", flush=True)
server.wait_for_termination()
