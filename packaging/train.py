"""Runs an instrumented quotum on typical input, for a profile-guided build: train.py QUOTUM FOLDER"""

import base64
import json
import random
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEMPLATES = ROOT / "crates/quotum/benches/check"
TENANTS = 400
PODS = 3000


def fill(template: str, **values: object) -> str:
    return re.sub("|".join(values), lambda found: str(values[found[0]]), template)


def fleet() -> str:
    """Tenants with services and stores, of which one in three is short of quota."""
    pick = random.Random(0)
    policy, service = ((TEMPLATES / name).read_text() for name in ("policy.yaml", "service.yaml"))
    store, strict = ((ROOT / "packaging" / name).read_text() for name in ("chart-output.yaml", "strict-policy.yaml"))
    documents = []
    for tenant in range(TENANTS):
        namespace = f"tenant-{tenant}"
        documents.append(f"apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {namespace}\n")
        documents.append(fill(policy, NAMESPACE=namespace, CORES=pick.choice([12, 1000, 1000])))
        if pick.random() < 0.7:
            documents.append(fill(strict, NAMESPACE=namespace))
        for number in range(pick.randint(4, 14)):
            values = {
                "NAMESPACE": namespace,
                "APP": f"app-{number}",
                "REPLICAS": pick.randint(1, 3),
                "MILLICORES": pick.randint(50, 900),
                "ENCODED": base64.b64encode(pick.randbytes(pick.choice([24, 24, 24, 1500]))).decode(),
            }
            documents.append(fill(pick.choice([service, service, store]), **values))
    return "---\n".join(documents)


def dump() -> str:
    item = "- " + (TEMPLATES / "pod.yaml").read_text().rstrip().replace("\n", "\n  ") + "\n"
    items = "".join(fill(item, NAMESPACE=f"tenant-{number % TENANTS}", NUMBER=number) for number in range(PODS))
    return f"apiVersion: v1\nitems:\n{items}kind: List\n"


def recorded_json() -> str:
    """What a server returned in the recorded cases, each case in namespaces of its own."""
    lines = (ROOT / "crates/quotum/tests/conformance/cases/generated.jsonl").read_text().splitlines()
    items = []
    for number, line in enumerate(lines):
        for manifest in json.loads(line)["state"]:
            if "namespace" in manifest["metadata"]:
                manifest["metadata"]["namespace"] += f"-{number}"
                items.append(manifest)
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4)


def main(quotum: Path, folder: Path) -> None:
    for name, text in ("fleet.yaml", fleet()), ("dump.yaml", dump()), ("dump.json", recorded_json()):
        (folder / name).write_text(text)
    for arguments in [
        "check fleet.yaml",
        "check fleet.yaml",
        "check -o json --state dump.yaml fleet.yaml",
        "size fleet.yaml",
        "why --state dump.json",
        "report -o json --state dump.json",
    ]:
        ended = subprocess.run([quotum, *arguments.split()], cwd=folder, stdout=subprocess.DEVNULL, check=False)
        # Exit code 1 only says that there are findings.
        if ended.returncode not in (0, 1):
            sys.exit(f"quotum {arguments} ended with {ended.returncode}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
