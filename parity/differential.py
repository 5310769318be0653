"""Judge many random problems against R, or show one in detail.

parity/run differential -n 3000                  fresh seeds, all kinds
parity/run differential -n 50 --first 0 --only 'cox|poisson'
parity/run differential --show sparse-binomial 17
"""

import argparse
import collections
import re
import secrets
import sys

import numpy as np

from lassopath.r import _bridge, _gaps
from parity import problems
from parity.judge import Verdict, judge

BUILT_IN = [prefix + kind for kind in problems.BUILT_IN for prefix in ("", "sparse-")]
OBJECTS = [prefix + kind for kind in problems.FAMILY_OBJECTS for prefix in ("", "sparse-")]


def draw(name, seed, *, with_cv=True):
    kind = name.removeprefix("sparse-")
    problem = problems.draw(kind, seed, is_sparse=kind != name)
    return problem if with_cv else problem.without_cv()


def schedule(pattern, count, first):
    """Names and seeds. A built-in family gets ten problems for each one of a family object."""
    weighted = [name for name in BUILT_IN * 5 + OBJECTS + BUILT_IN * 5 if re.search(pattern, name)]
    if not weighted:
        sys.exit(f"No kind matches {pattern!r}. The kinds are: {', '.join(BUILT_IN + OBJECTS)}")
    drawn = collections.Counter()
    for position in range(count):
        name = weighted[position % len(weighted)]
        yield name, first + drawn[name]
        drawn[name] += 1


def run(cases, with_cv):
    """Print each problem that lacks R's digits, then the counts. Return whether all are excused."""
    counts = collections.defaultdict(collections.Counter)
    for name, seed in cases:
        judgement = judge(draw(name, seed, with_cv=with_cv))
        counts[name if name in BUILT_IN else "family objects"][judgement.verdict] += 1
        if judgement.verdict is not Verdict.SAME:
            print(name, seed, str(judgement).strip(), flush=True)
    counts["all"] = sum(counts.values(), collections.Counter())
    print(f"\nAgainst {_bridge.versions()}:\n")
    print("| Family | Problems |", " | ".join(verdict.value for verdict in Verdict), "|")
    print("|---" * (len(Verdict) + 2) + "|")
    for name, row in counts.items():
        print(f"| {name} | {row.total()} |", " | ".join(str(row[v]) for v in Verdict), "|")
    return not counts["all"][Verdict.DIFFERENT] and not counts["all"][Verdict.ERROR]


def show(problem):
    """Print the call, the verdict, and the first lambda at which each curve parts from R's."""
    print(problems.describe(problem))
    judgement = judge(problem)
    print(judgement)
    if judgement.ours is None:
        return judgement.ok
    ours, theirs = _gaps.path_of(judgement.ours), _gaps.path_of(judgement.theirs)
    print(f"length: ours {len(ours.lambda_)}, R {len(theirs.lambda_)}")
    print(f"npasses: ours {ours.npasses}, R {theirs.npasses}")
    if problem.cv is not None:
        for name in ("index_min", "index_1se"):
            print(
                f"{name}: ours {getattr(judgement.ours, name)}, R {getattr(judgement.theirs, name)}"
            )
    for name, curve in _gaps.curves(judgement.ours, judgement.theirs, problem.x).items():
        parted = np.flatnonzero(~(curve <= _gaps.TOLERANCES[name]))
        print(f"{name}: largest gap {np.max(curve):.2g}")
        if parted.size:
            k = parted[0]
            print(f"  first at index {k} (lambda {theirs.lambda_[k]:.6g}), by {curve[k]:.2g}")
            _show_values(name, k, judgement)
    return judgement.ok


def _show_values(name, k, judgement):
    answers = {"ours": judgement.ours, "R": judgement.theirs}
    for side, answer in answers.items():
        fit = _gaps.path_of(answer)
        if name == "coefficients":
            beta = next(_gaps.outputs(fit))[:, [k]]
            a0 = None if fit.a0 is None else fit.a0[..., k]
            print(f"  {side}: a0 {a0}, df {fit.df[k]}, columns {beta.indices[:8]}")
            print(f"    {np.array2string(beta.data[:8], precision=12, max_line_width=200)}")
        else:
            curve = getattr(answer if name.startswith("cv") else fit, name.replace("da", "da_"))
            print(f"  {side}: {float(curve[k])!r}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-n", type=int, default=300, help="how many problems (default 300)")
    parser.add_argument("--first", type=int, help="the first seed (default: a fresh one)")
    parser.add_argument("--only", default="", metavar="PATTERN", help="kinds, as a regex")
    parser.add_argument("--no-cv", action="store_true", help="judge the path alone")
    parser.add_argument("--show", nargs=2, metavar=("KIND", "SEED"), help="explain one problem")
    arguments = parser.parse_args()
    if arguments.show:
        name, seed = arguments.show
        return show(draw(name, int(seed), with_cv=not arguments.no_cv))
    first = secrets.randbelow(10**9) if arguments.first is None else arguments.first
    print(f"{arguments.n} problems, seeds from {first}", flush=True)
    return run(schedule(arguments.only, arguments.n, first), not arguments.no_cv)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
