"""fanout-8x3 as a LangGraph graph with a subgraph for each worker, checkpointed to SQLite.

It takes the flags and prints the figures of the Go programs beside it. One interpreter can use
only one core, so the load is shared among a process for each core, each with its own database.
"""

import argparse
import json
import operator
import os
import secrets
import sqlite3
import statistics
import time
import uuid
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

WORKERS = 8
WORKER_STEPS = 7
STEPS = WORKERS * WORKER_STEPS + 2
STEP_BYTES = 400


class State(TypedDict):
    steps: Annotated[list[str], operator.add]


def step(state: State) -> State:
    """Stand for one model or tool call."""
    return {"steps": [secrets.token_urlsafe(STEP_BYTES * 3 // 4)]}


def after_model(state: State) -> str:
    return END if len(state["steps"]) == WORKER_STEPS else "tool"


def delegate(state: State) -> list[Send]:
    return [Send("worker", {"steps": []}) for _ in range(WORKERS)]


@cache
def team(folder: Path, fsync: bool) -> Any:
    """Compile this process's graph."""
    worker = StateGraph(State)
    worker.add_node("model", step)
    worker.add_node("tool", step)
    worker.add_edge(START, "model")
    worker.add_conditional_edges("model", after_model)
    worker.add_edge("tool", "model")

    coordinator = StateGraph(State)
    coordinator.add_node("plan", step)
    coordinator.add_node("worker", worker.compile())
    coordinator.add_node("close", step)
    coordinator.add_edge(START, "plan")
    coordinator.add_conditional_edges("plan", delegate)
    coordinator.add_edge("worker", "close")

    database = sqlite3.connect(folder / f"{os.getpid()}.db", check_same_thread=False)
    database.execute("PRAGMA journal_mode=WAL")
    database.execute(f"PRAGMA synchronous={'FULL' if fsync else 'OFF'}")
    return coordinator.compile(checkpointer=SqliteSaver(database))


def job(graph: Any) -> float:
    """Do one job, and return its time in milliseconds."""
    start = time.perf_counter()
    config = {"configurable": {"thread_id": uuid.uuid4().hex}}
    made = len(graph.invoke({"steps": []}, config, durability="sync")["steps"])
    if made != STEPS:
        raise RuntimeError(f"a job made {made} steps, and should have made {STEPS}")
    return (time.perf_counter() - start) * 1000


def keep_busy(folder: Path, fsync: bool, seconds: float, lanes: int) -> list[float]:
    """Do jobs in each lane, at least one, until the time is up, and return what each took."""
    graph = team(folder, fsync)
    end = time.monotonic() + seconds

    def lane(_: int) -> list[float]:
        took = [job(graph)]
        while time.monotonic() < end:
            took.append(job(graph))
        return took

    with ThreadPoolExecutor(lanes) as threads:
        return [t for took in threads.map(lane, range(lanes)) for t in took]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("-dir", type=Path, required=True)
    flags.add_argument("-fsync", action="store_true")
    flags.add_argument("-in-flight", type=int, default=32)
    flags.add_argument("-seconds", type=float, default=4)
    o = flags.parse_args()
    drive = partial(keep_busy, o.dir, o.fsync)

    cores = min(os.cpu_count() or 1, o.in_flight)
    shares = [len(range(core, o.in_flight, cores)) for core in range(cores)]
    pools = [ProcessPoolExecutor(1, get_context("spawn")) for _ in shares]

    def everywhere(seconds: float, lanes: list[int]) -> list[float]:
        pending = [pool.submit(drive, seconds, n) for pool, n in zip(pools, lanes)]
        return [t for future in pending for t in future.result()]

    warm = everywhere(o.seconds / 8, [1] * cores)
    alone = everywhere(o.seconds / 2, [1])
    start = time.perf_counter()
    loaded = everywhere(o.seconds, shares)
    elapsed = time.perf_counter() - start
    for pool in pools:
        pool.shutdown()
    figures = {
        "jobs": len(warm) + len(alone) + len(loaded),
        "alone_ms": statistics.median(alone),
        "per_second": len(loaded) / elapsed,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
