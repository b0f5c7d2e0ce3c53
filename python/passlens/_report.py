"""What the passes decided, as Python values."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

# A printed report lists this many remarks of each code.
PRINTED_PER_CODE = 3


@dataclass(frozen=True)
class Remark:
    """One decision. `kind` is `applied` or `missed`, and `source` is a line such as `model.py:42`."""

    code: str
    kind: str
    message: str
    nodes: list[str]
    hint: str | None
    source: str | None
    pass_name: str
    phase: str

    @staticmethod
    def from_json(remark: dict[str, Any]) -> Remark:
        return Remark(
            code=remark["code"],
            kind=remark["kind"],
            message=remark["message"],
            nodes=remark["nodes"],
            hint=remark["hint"],
            source=remark.get("source", {}).get("location"),
            pass_name=remark["pass"],
            phase=remark["phase"],
        )

    def __str__(self) -> str:
        lines = [f"{self.pass_name}/{self.phase}: {self.kind} [{self.code}]", self.message]
        if self.source:
            lines[0] += f" at {self.source}"
        if self.hint:
            lines.append(self.hint)
        return "\n  ".join(lines)


@dataclass(frozen=True)
class Cluster:
    name: str
    nodes: list[str]
    pass_name: str


@dataclass(frozen=True, repr=False)
class Report:
    """`summary` is what `passlens optimize` prints, and `json` is all that its `--report` writes."""

    summary: str
    remarks: list[Remark]
    clusters: list[Cluster]
    json: dict[str, Any] = field(compare=False)

    @staticmethod
    def from_json(summary: str, report: dict[str, Any]) -> Report:
        remarks = [Remark.from_json(remark) for remark in report["remarks"]]
        clusters = [Cluster(each["name"], each["nodes"], each["pass"]) for each in report["clusters"]]
        return Report(summary, remarks, clusters, report)

    @property
    def advice(self) -> list[dict[str, Any]]:
        """What to change, best first, as the report's key of that name has it."""
        entries: list[dict[str, Any]] = self.json["advice"]
        return entries

    def __repr__(self) -> str:
        printed: Counter[str] = Counter()
        lines = []
        for remark in self.remarks:
            printed[remark.code] += 1
            if printed[remark.code] <= PRINTED_PER_CODE:
                lines.append(str(remark))
        if left_out := len(self.remarks) - len(lines):
            lines.append(f"… and {left_out:,} more with these codes, in .remarks")
        return "\n".join([*lines, "", self.summary]).strip()
