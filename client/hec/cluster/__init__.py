"""Executors that run jobs on a ZeroMQ cluster. Use either as a context manager."""

from hec.cluster.client import Cluster, connect, on_workers
from hec.cluster.local import local_cluster

__all__ = ["Cluster", "connect", "local_cluster", "on_workers"]
