"""A measured row, and the tables and the plot made of rows."""

from dataclasses import dataclass, field
from statistics import geometric_mean

from parity.benchmark.workloads import FLOOR


@dataclass
class Row:
    name: str
    seconds: float
    against: str | None  # "R", another call of ours, or None where only other packages can serve
    their_seconds: float | None
    target: float
    answer: str
    memory: float | None = None  # in sizes of x
    memory_limit: float | None = None
    peers: dict = field(default_factory=dict)

    @property
    def ratio(self):
        return self.their_seconds and self.their_seconds / self.seconds

    @property
    def fastest_peer(self):
        """The name of the fastest other package, R included, and its time over ours."""
        times = {name: peer["seconds"] for name, peer in self.peers.items() if "seconds" in peer}
        if self.against == "R":
            times["R"] = self.their_seconds
        name = min(times, key=times.get, default=None)
        return name and (name, times[name] / self.seconds)

    @property
    def missed(self):
        misses = {
            "target": self.ratio and self.ratio < self.target,
            "peer": self.peers and self.fastest_peer and self.fastest_peer[1] < FLOOR,
            "memory": self.memory and self.memory_limit and self.memory > self.memory_limit,
        }
        return [name for name, is_missed in misses.items() if is_missed]

    def cells(self):
        peer = self.peers and self.fastest_peer
        return [
            self.name,
            _duration(self.seconds),
            _duration(self.their_seconds) if self.ratio else "",
            _times(self.ratio) if self.ratio else "",
            f"{self.target:g}×",
            f"{_times(peer[1])} {peer[0]}" if peer else "",
            "" if self.memory is None else f"{self.memory:.2f}",
            ", ".join(self.missed),
            self.answer,
        ]


HEADINGS = [
    *("Workload", "lassopath", "Reference", "Speed-up", "Target"),
    *("Over fastest peer", "Memory/x", "Missed", "Answer"),
]
_FORMATS = ["<38", ">9", ">9", ">8", ">6", "<18", ">8", "<14", ""]


def line(cells):
    return "  ".join(map(format, cells, _FORMATS))


def summary(rows):
    ratios = [row.ratio for row in rows if row.against == "R"]
    compared = [row for row in rows if row.ratio or row.fastest_peer]
    met = sum(not row.missed for row in compared)
    text = f"{met} of {len(compared)} compared workloads meet their targets."
    if ratios:
        text += f" The geometric mean of the speed-up over R is {geometric_mean(ratios):.1f}×,"
        text += f" and the least is {min(ratios):.1f}×."
    return text


def markdown(rows, setting):
    rule = [":--" if spec[:1] != ">" else "--:" for spec in _FORMATS]
    table = [f"| {' | '.join(cells)} |" for cells in (HEADINGS, rule, *map(Row.cells, rows))]
    return "\n".join([*table, "", summary(rows), "", setting, ""])


def plot(rows, path):
    from matplotlib.figure import Figure

    rows = sorted((row for row in rows if row.against == "R"), key=lambda row: row.ratio)
    figure = Figure(figsize=(8, 1.3 + 0.24 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names = [row.name.replace(" cox", " Cox") for row in rows]
    widths = [row.ratio - 1 for row in rows]
    bars = axes.barh(names, widths, 0.7, left=1, color="#3b7dbf", label="R glmnet")
    axes.bar_label(bars, [_times(row.ratio) for row in rows], padding=5, fontsize=8)
    peers = [(row.fastest_peer[1], k) for k, row in enumerate(rows) if row.peers]
    if peers:
        label = "the fastest package of equal accuracy"
        axes.scatter(*zip(*peers, strict=True), s=18, color="#f0a030", zorder=3, label=label)
    axes.set(xscale="log", xlabel="Times faster than", ylim=(-0.7, len(rows) - 0.3))
    axes.set_xlim(min(1, rows[0].ratio / 1.5), 1.7 * rows[-1].ratio)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.xaxis.set_minor_formatter("")
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=130)


def _times(ratio):
    return f"{ratio:.{2 if ratio < 2 else 1 if ratio < 100 else 0}f}×"


def _duration(seconds):
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{1e3 * seconds:.3g} ms" if seconds >= 1e-3 else f"{1e6 * seconds:.3g} µs"
