"""Results as a JUnit XML test report."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mjgd.render.ci import CiResult
from mjgd.render.escaping import visible
from mjgd.render.text.checklists import found_words


def junit(command: str, results: Sequence[CiResult]) -> str:
    """A case for each result, which fails if the command does, and one for each of its checks."""
    suites = Element("testsuites", name=f"mjgd {command}")
    suite = SubElement(suites, "testsuite", name=f"mjgd {command}")
    for result in results:
        failure = "error" if result.status == "unchecked" else "failure"
        lines = [f"{found.code}: {found.text}" for found in result.findings]
        lines += [result.outcome, *result.notes]
        case = _case(suite, result.path, lines, None if result.status == "passed" else failure)
        if result.status != "passed" and result.findings:
            first = result.findings[0]
            case[0].set("type", first.code)
            case.set("file", visible(first.file.as_posix()))
            if first.line:
                case.set("line", str(first.line))
        seen: Counter[str] = Counter()  # test reporters merge cases of one name
        for check in result.checks:
            seen[check.asked] += 1
            repeat = f" ({seen[check.asked]})" if seen[check.asked] > 1 else ""
            name = f"{result.path}: {check.asked}{repeat}"
            _case(suite, name, [found_words(check)], None if check.passed else failure)
    for case in suite:
        case.set("classname", f"mjgd.{command}")
    for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        for part in (suites, suite):
            part.set(total, str(len(suite.findall(f".//{tag}"))))
    indent(suites)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(suites).decode()


def _case(suite: Element, name: str, lines: Sequence[str], failure: str | None) -> Element:
    case = SubElement(suite, "testcase", name=visible(name))
    message = {"message": visible(lines[0])} if failure else {}
    SubElement(case, failure or "system-out", message).text = "\n".join(map(visible, lines))
    return case
