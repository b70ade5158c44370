"""environment.json: the machine, and what the run set out to measure."""
from dataclasses import dataclass, field
from typing import Literal

from .experiments import Experiment
from .record import SCHEMA
from .typed import optional


@dataclass
class Machine:
    role: Literal["server", "generator"] | None = optional()  # these two with --hosts only
    address: str | None = optional()
    cpu: str | None = None
    cpus: int | None = None
    cpu_quota: float | None = optional()  # in CPUs, if it is under two
    server_cpu: int | None = None
    generator_cpu: int | None = None
    shared_core: bool | None = None
    virtual: bool | None = None
    memory_gib: int | None = None
    kernel: str | None = None
    system: str | None = None
    libc: str | None = None
    governor: str | None = None
    descriptor_limit: int | None = None
    # What the kernel counts as a process's CPU time, if its configuration can be read.
    cpu_time_has_softirqs: bool | None = optional()
    cpu_time_has_stolen_time: bool | None = optional()


Side = tuple[str, str, str]  # of a claim: an experiment, a model, and first, last or a value of x


@dataclass
class Claim:
    text: str
    sides: list[Side]  # one for a claim about a value, and two for a ratio
    holds: str = ""
    fails: str = ""
    measure: str | None = None
    at_least: float | None = None
    at_most: float | None = None


@dataclass
class PublishedSeries:
    experiment: str
    model: str
    label: str
    points: list[tuple[int, float]]


@dataclass
class Classic:
    name: str
    parts: list[str]
    credit: str
    differences: list[str]
    claims: list[Claim]
    published: list[PublishedSeries]
    scaled: list[str] = field(default_factory=list)


@dataclass
class Lesson:
    name: str
    claim: str
    claims: list[Claim]
    question: str
    try_command: list[str] = field(metadata={"name": "try"})
    source: list[list[str]]  # for each excerpt, FILE:LINE and then its lines
    table: list[list[str]] = optional([])  # its first row names the columns
    answer: str = optional("")  # one sentence for a slide, with points such as {poll@last} in it
    needs: int = optional(0)  # connections, without which its claims make no sense
    capped_at: int = optional(0)  # connections, if --connections made it smaller than it is meant


@dataclass
class Profile:
    """Where one server's CPU time went, from versus --why."""
    model: str
    samples: dict[str, int]  # by kind of work; empty if it could not be sampled
    top_symbols: list[tuple[str, int]]
    user_percent: float | None = None
    calls_per_request: list[tuple[str, float]] = field(default_factory=list)
    problem: str = ""  # why it was not sampled, and the remedy


@dataclass(kw_only=True)
class Environment:
    schema: int = SCHEMA
    version: str | None = None
    commit: str | None = None
    started: str | None = None
    command: str = ""
    rerun: dict[str, str] = field(default_factory=dict)
    machine: Machine = field(default_factory=Machine)
    hosts: dict[str, Machine] | None = optional()
    versions: dict[str, str | None] = field(default_factory=dict)
    experiments: list[Experiment]
    capacity_per_s: float | None = optional()
    capacities_per_s: dict[str, float] | None = optional()  # by experiment, if they differ
    classics: list[Classic] = optional([])
    lesson: Lesson | None = optional()
    tried: str | None = optional()  # what a lesson's everyday command printed
    recorded: bool = optional(False)
    resumable: bool = optional(True)
    gate_tail_tolerance: float | None = optional()  # of versus --fail-on-regression
    # The digests of other files that the servers' commands name, of those that must not change.
    settings_files: dict[str, str] = optional({})
    profiles: list[Profile] = optional([])
