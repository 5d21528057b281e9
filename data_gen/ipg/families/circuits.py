"""Networks of resistors, batteries, ideal diodes, capacitors and a switch, on a random planar graph."""

import math
import string
from dataclasses import dataclass
from itertools import pairwise, product
from random import Random

import networkx as nx
import numpy as np
from scipy.optimize import lsq_linear

from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Given, Givens
from data_gen.ipg.modelling.setup import Ask, Setup, graph_key, listed
from data_gen.ipg.modelling.working import Linear, Number, Work, require

Node = tuple[int, int]

# Columns and rows of the lattice, independent loops, plain wires, and the parts: battery, diode, capacitor, switch.
_LEVELS = {
    1: (3, 3, 3, (1, 2), ("BD", "BBD", "BBD", "BDD")),
    2: (3, 3, 4, (1, 2), ("BBDD", "BBDC", "BBDDC")),
    3: (4, 3, 5, (1, 2), ("BBDDDC", "BBBDDD")),
    4: (4, 4, 8, (2,), ("BBBDDDDCS", "BBBBDDDDDC")),
    5: (5, 4, 12, (2, 3), ("BBBBBDDDDDDDCS", "BBBBDDDDDDDCCS")),
}
_FOR_FORMULAS = {**_LEVELS, 4: (4, 3, 6, (1, 2), ("BBBDDDCS", "BBBDDDDC")), 5: _LEVELS[4]}
_SYMBOLS = {"B": "BatteryCell", "D": "Diode", "C": "Capacitor", "S": "Switch"}
ALL_CONDUCT, NONE_CONDUCT, ONE_LOOK, EMPTY = (
    "every diode conducts",
    "every diode blocks",
    "the diodes that would carry a backward current are removed, and the others are not checked again",
    "the capacitors are uncharged",
)


@dataclass(eq=False)
class Branch:
    """A resistor, and at most one more part in series. A diode conducts, and a battery drives, from start to end."""

    path: list[Node]
    start: str
    end: str
    name: str
    resistance: Given
    part: str = ""
    size: Given | None = None
    part_name: str = ""


class Circuit(Setup):
    topic = "electricity-and-magnetism"
    shortcuts = (ALL_CONDUCT, NONE_CONDUCT, ONE_LOOK, EMPTY)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        columns, rows, loops, wires, parts = (_FOR_FORMULAS if givens.symbolic else _LEVELS)[level]
        self.level, self.parts = level, random.choice(parts)
        paths = _planar_paths(random, columns, rows, loops)
        # Plain wires join junctions into one node, so a node may have many branches, and be spread over the figure.
        joined, self.wires, spare = nx.utils.UnionFind(), [], random.choice(wires)
        for path in sorted(paths, key=len):
            ends = {joined[path[0]], joined[path[-1]]}
            if spare and sum({joined[each[0]], joined[each[-1]]} == ends for each in paths) == 1:
                joined.union(path[0], path[-1])
                self.wires.append(path)
                spare -= 1
        paths = [path[:: random.choice((1, -1))] for path in paths if path not in self.wires]
        require(len(paths) >= len(self.parts), "there are too few branches")
        merged = nx.Graph((joined[path[0]], joined[path[-1]]) for path in paths)
        require(nx.is_biconnected(merged), "the wires part the circuit in two")
        paths.sort(key=lambda path: (-sum(y for _, y in path) / len(path), sum(x for x, _ in path) / len(path)))
        roots = dict.fromkeys(joined[end] for path in paths for end in (path[0], path[-1]))
        letters = dict(zip(roots, string.ascii_lowercase, strict=False))
        scale = random.choice((1, 1, 10, 100))
        ohms = [scale * each for each in (2, 3, 4, 5, 6, 8, 9, 10, 12, 15)]
        letter = "R r" if level < 4 else "R"  # Two symbols would make the formulas of large circuits very long.
        sizes = {path[0] + path[1]: givens.draw(letter, "Ω", ohms) for path in random.sample(paths, len(paths))}
        self.branches = [
            Branch(path, letters[joined[path[0]]], letters[joined[path[-1]]], f"R{number}", sizes[path[0] + path[1]])
            for number, path in enumerate(paths, 1)
        ]
        for branch, part in zip(random.sample(self.branches, len(self.parts)), self.parts, strict=False):
            branch.part = part
        for part in "BDCS":
            for number, branch in enumerate(self._with(part), 1):
                branch.part_name = part + (str(number) if self.parts.count(part) > 1 else "")
                if part == "B":
                    branch.size = givens.draw("U_1 U_2", "V", (3, 4, 5, 6, 8, 9, 10, 12, 15, 18, 20, 24))
                elif part == "C":
                    branch.size = givens.draw("C_0", "µF", (2, 3, 4, 5, 8, 10, 20, 47))
        self.nodes = list(letters.values())
        self.switched = "S" in self.parts
        self.asks = {}
        for branch in self._with("C"):
            what = f"the magnitude of the charge on capacitor {branch.part_name}"
            self.asks[branch.part_name] = Ask(what + " before S is closed" * self.switched, "µC", lead=self.switched)
        for branch in self.branches:
            what = f"the magnitude of the current through {branch.name}"
            self.asks[branch.name] = Ask(what + " just after S is closed" * self.switched, "A")

    def _with(self, part: str) -> list[Branch]:
        return [branch for branch in self.branches if branch.part == part]

    def structure(self) -> str:
        def key(poles: str) -> str:
            graph = nx.Graph()
            graph.add_nodes_from(self.nodes, kind="node")
            for branch in self.branches:
                for pole in (0, 1):
                    graph.add_node((branch.name, pole), kind=branch.part + poles[pole] * (branch.part in ("B", "D")))
                nx.add_path(graph, [branch.start, (branch.name, 0), (branch.name, 1), branch.end])
            return graph_key(graph)

        return min(key("-+"), key("+-"))  # Turning every battery and diode round only reverses the currents.

    def solve(self, work: Work) -> dict[str, Number]:
        """Node potentials, with a search among the states of the diodes."""
        joins = listed(f"{each.name} joins {each.start} to {each.end}" for each in self.branches)
        work.say(f"Name the nodes so that {joins}. Take the potential of a as zero.")
        if self._with("C"):
            work.say("In the steady state no current passes a capacitor" + ", or the open switch" * self.switched + ".")
        emfs = {each: work(each.size) for each in self._with("B") if each.size}
        live = [each for each in self.branches if each.part not in ("C", "S")]
        potentials, currents = self._settle(work, live, emfs)
        found = {}
        for each in self._with("C"):
            voltage = potentials[each.start] - potentials[each.end]
            found[each.part_name] = work.size(voltage) * work(each.size) if each.size else 0
            emfs[each] = 0 if work.shortcut == EMPTY else -voltage
            work.say(f"{each.part_name} is charged to # V.", work.size(voltage))
        if self.switched:
            work.say("Just after S closes, each capacitor still has its voltage, and acts as a battery.")
            before, currents = currents, self._settle(work, self.branches, emfs)[1]
            for each in () if work.shortcut else before.keys() & currents.keys():
                if math.isclose(abs(work.value(before[each])), abs(work.value(currents[each])), rel_tol=0.1):
                    del currents[each]  # It could be found without the switch.
        sizes = {each.name: work.size(current) for each, current in currents.items()}
        work.say(f"Ohm's law gives {listed(f'# A in {name}' for name in sizes)}.", *sizes.values())
        return found | sizes

    def _settle(
        self, work: Work, live: list[Branch], emfs: dict[Branch, Number]
    ) -> tuple[dict[str, Number], dict[Branch, Number]]:
        """The potentials, and the currents of the branches that conduct."""
        diodes, plain = self._with("D"), work.plain
        numbers = {each: work.value(emf) for each, emf in emfs.items()}
        blocked = diodes if work.shortcut == NONE_CONDUCT else []
        for attempt in range(2 ** len(diodes) * (work.shortcut not in (ALL_CONDUCT, NONE_CONDUCT))):
            trial = self._potentials(plain, [each for each in live if each not in blocked], numbers)
            forward = {each: trial[each.start] - trial[each.end] for each in diodes}
            wrong = [each for each in diodes if (forward[each] > 1e-9) == (each in blocked)]
            if not wrong or (attempt and work.shortcut == ONE_LOOK):
                break
            # Changing only the first wrong one cannot go round in a circle.
            changed = wrong if work.shortcut == ONE_LOOK else wrong[:1]
            blocked = [each for each in diodes if (each in blocked) != (each in changed)]
        conducting = [each for each in live if each not in blocked]
        potentials = self._potentials(work, conducting, emfs)
        for each in diodes:
            voltage = work.size(potentials[each.start] - potentials[each.end])
            work.demand(work.value(voltage) > 0.02, "a diode is on the edge of conducting")
            state = "blocks, with # V backwards" if each in blocked else "conducts, with # V forwards"
            work.say(f"{each.part_name} {state} across its branch.", voltage)
        currents = {
            each: (potentials[each.start] - potentials[each.end] + emfs.get(each, 0)) / work(each.resistance)
            for each in conducting
        }
        flowing = {each: current for each, current in currents.items() if abs(work.value(current)) > 1e-9}
        work.demand(len(flowing) >= (2, 4, 5, 6, 8)[self.level - 1], "little of the circuit carries a current")
        named = listed(f"# V at {node}" for node in self.nodes[1:])
        work.say(f"With these states, the currents into each node sum to zero for {named}.", *potentials.values())
        return potentials, currents

    def _potentials(self, work: Work, conducting: list[Branch], emfs: dict[Branch, Number]) -> dict[str, Number]:
        ground, *others = self.nodes
        unknown = {ground: Linear(), **{node: Linear(node) for node in others}}
        inflow = {node: unknown[node] * 0 for node in self.nodes}
        for each in conducting:
            current = (unknown[each.start] - unknown[each.end] + emfs.get(each, 0)) * (1 / work(each.resistance))
            inflow[each.start] -= current
            inflow[each.end] += current
        solved = work.solve([inflow[node] for node in others])
        return {node: solved.get(node, 0) for node in (*others, ground)}

    def simulate(self) -> dict[str, float]:
        """Steps through time from empty capacitors. Each step takes the currents of least dissipation."""
        branches = self.branches
        ohms = np.array([each.resistance.value for each in branches])
        sizes = np.array([each.size.value if each.size else 0 for each in branches])
        battery, diode, capacitor, switch = (np.array([each.part == part for each in branches]) for part in "BDCS")
        junctions = np.array([[(each.start == node) - (each.end == node) for each in branches] for node in self.nodes])
        stiffness, charges = capacitor / np.maximum(sizes, 1e-9), np.zeros(len(branches))

        def currents(step: float, is_open: bool) -> np.ndarray:
            root = np.sqrt(ohms * (1 + 1e9 * switch * is_open) + stiffness * step)
            matrix = np.vstack([np.diag(root), 1e5 * ohms.max() ** 0.5 * junctions])
            target = np.concatenate([(sizes * battery - stiffness * charges) / root, np.zeros(len(self.nodes))])
            return lsq_linear(matrix, target, (np.where(diode, 0, -np.inf), np.inf), method="bvls").x

        slowest = ohms.sum() * (sizes * capacitor).sum()
        for step in slowest * 3.0 ** np.arange(6) if slowest else ():
            charges += step * currents(step, is_open=True) * capacitor
        final = currents(0, is_open=False)
        return {each.name: abs(value) for each, value in zip(branches, final, strict=True)} | {
            each.part_name: abs(charges[branches.index(each)]) for each in self._with("C")
        }

    def story(self, layout: str) -> str:
        text = (
            f"{layout} The batteries have no internal resistance. A diode is ideal: it has no voltage across it "
            "while it conducts forwards, and passes no current backwards."
        )
        if self.switched:
            return f"{text} The circuit has been connected for a long time with the switch S open. Then S is closed."
        return text + " The circuit has been connected for a long time." * ("C" in self.parts)

    def caption(self) -> str:
        return "A circuit is built as in the figure. The longer plate of a battery is its positive terminal."

    def in_words(self) -> str:
        rows = []
        for each in self.branches:
            part = {
                "": "",
                "B": f"a battery of emf {each.size}, whose positive terminal faces {each.end}",
                "D": f"diode {each.part_name}, whose forward direction is from {each.start} to {each.end}",
                "C": f"capacitor {each.part_name} of capacitance {each.size}",
                "S": "the switch S",
            }[each.part]
            ends = " and ".join(sorted((each.start, each.end)))
            rows.append(
                f"- between {ends}, resistor {each.name} ({each.resistance}){part and ' in series with '}{part}"
            )
        return f"A circuit has the nodes {listed(self.nodes)}, and these branches:\n" + ";\n".join(rows) + ".\n"

    def draw(self, figure: Figure) -> None:
        def at(node: Node) -> complex:
            return complex(3.6 * node[0], 3.2 * node[1])

        for path in self.wires:
            figure.line(*map(at, path))
        for each in self.branches:
            parts = [("Resistor", 1, f"{each.name}: {each.resistance.label}")]
            if each.part:
                size = each.size.label if each.size else ""
                label = size if each.part == "B" else ": ".join(filter(None, (each.part_name, size)))
                parts.append((_SYMBOLS[each.part], -1 if each.part == "B" else 1, label))
            edges = list(pairwise(map(at, each.path)))
            for number, edge in enumerate(edges):
                figure.wire(*edge, parts if len(edges) == 1 else parts[number : number + 1])
            for end in (each.path[0], each.path[-1]):
                figure.disc(at(end), 0.05, fill=0)


def _planar_paths(random: Random, columns: int, rows: int, loops: int) -> list[list[Node]]:
    """The paths from junction to junction in a random part of a lattice, in which every edge lies on a loop."""
    cells = [(1, 1)]
    every = list(product(range(columns - 1), range(rows - 1)))
    wanted = min(len(every), loops + random.choice((0, 1)))
    while len(cells) < wanted:
        beside = [new for new in every if any(abs(new[0] - x) + abs(new[1] - y) == 1 for x, y in cells)]
        cells.append(random.choice([new for new in beside if new not in cells]))
    graph = nx.Graph()
    for x, y in cells:
        nx.add_cycle(graph, [(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)])
    while graph.size() - len(graph) + 1 > loops:
        graph.remove_edge(*random.choice(sorted(graph.edges)))
        graph.remove_nodes_from(set(graph) - set(nx.k_core(graph, 2)))
    require(nx.is_biconnected(graph), "the circuit hangs together at one point")
    paths = []
    for junction in sorted(node for node, degree in graph.degree if degree > 2):
        for step in sorted(graph[junction]):
            path = [junction, step]
            while graph.degree[path[-1]] == 2:
                path += [node for node in graph[path[-1]] if node != path[-2]]
            if path[0] < path[-1]:
                paths.append(path)
    return paths


FAMILY = Circuit
