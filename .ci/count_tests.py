"""Prints how many test cases passed, failed and were skipped in a Bazel run.

Usage: count_tests.py BUILD_EVENT_JSON_FILE
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def outcomes(result: dict[str, Any]) -> Iterator[str]:
    """An outcome for each case of one test target."""
    any_failed = False
    for output in result.get("testActionOutput", []):
        if output["name"] != "test.xml":
            continue
        report = ElementTree.parse(unquote(urlparse(output["uri"]).path))
        for case in report.iter("testcase"):
            tags = {child.tag for child in case}
            if tags & {"failure", "error"}:
                any_failed = True
                yield "failed"
            elif "skipped" in tags or case.get("status") == "notrun":
                yield "skipped"
            else:
                yield "passed"
    if result.get("status") != "PASSED" and not any_failed:
        yield "failed"  # It crashed or timed out after writing its report.


def main() -> None:
    counts: Counter[str] = Counter()
    for line in Path(sys.argv[1]).read_text().splitlines():
        if result := json.loads(line).get("testResult"):
            counts.update(list(outcomes(result)) or ["skipped"])  # It had no case.
    print(counts["passed"], counts["failed"], counts["skipped"])


if __name__ == "__main__":
    main()
