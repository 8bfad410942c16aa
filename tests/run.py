#!/usr/bin/env python3
"""Runs unit-test programs and folders of Python tests, and ends with one line of totals.

    run.py [-k PATTERN]... PROGRAM-OR-FOLDER...

TALLY_BUILD names the build folder.  With TALLY_TOTALS, the totals are also added to that file.
Runners whose TALLY_CLAIMS names the same empty folder share out the classes of Python tests.

TALLY_EXPECTED_SKIPS names a file of patterns; a skip whose reason matches none is then a failure.

Real samples vary by chance, and a busy host takes some of them away.  So a test that raised
harness.OutOfTolerance is shown as "redo" and runs once more at the end.  Any other failure stands.
"""
import argparse
import collections
import itertools
import os
import re
import subprocess
import sys
import time
import unittest

totals = collections.Counter()


def record(outcome, name, detail=""):
    totals[outcome] += 1
    label = {"passed": "ok  ", "failed": "FAIL", "skipped": "skip"}[outcome]
    print(label, name, detail, flush=True)


def is_expected_skip(reason):
    if not (path := os.environ.get("TALLY_EXPECTED_SKIPS")):
        return True
    with open(path) as file:
        patterns = [line.strip() for line in file if line.strip() and line[0] != "#"]
    return any(re.match(pattern, reason) for pattern in patterns)


class Result(unittest.TestResult):
    def __init__(self, may_redo):
        super().__init__()
        self.may_redo, self.redo, self.started = may_redo, {}, 0.0

    def startTest(self, test):
        super().startTest(test)
        self.started = time.monotonic()

    def addSuccess(self, test):
        record("passed", test.id(), f"({time.monotonic() - self.started:.1f} s)")

    def addError(self, test, err):
        super().addError(test, err)
        case = getattr(test, "test_case", test)  # of a subtest
        if self.may_redo and getattr(err[1], "may_be_chance", False):
            self.redo[case.id()] = type(case)(case.id().rsplit(".", 1)[1])
            print("redo", test.id(), "\n" + self.errors[-1][1], flush=True)
        else:
            record("failed", test.id(), "\n" + self.errors[-1][1])

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(subtest, err)

    def addSkip(self, test, reason):
        if is_expected_skip(reason):
            record("skipped", test.id(), f"({reason})")
        else:
            record("failed", test.id(), f"(skipped, which is not expected here: {reason})")


def run_program(path):
    done = subprocess.run([os.path.abspath(path)], stdout=subprocess.PIPE, text=True)
    lines = done.stdout.splitlines()
    for line in lines:
        if line.startswith(("ok ", "not ok ")):
            name = f"{os.path.basename(path)}.{line.split()[-1]}"
            record("passed" if line.startswith("ok") else "failed", name)
        else:
            print(line)
    if not lines or (done.returncode and "not ok " not in done.stdout):
        record("failed", path, f"(exit status {done.returncode})")


def tests_in(suite):
    for test in suite:
        yield from tests_in(test) if isinstance(test, unittest.TestSuite) else [test]


def claim(group):
    if folder := os.environ.get("TALLY_CLAIMS"):
        try:
            os.mkdir(os.path.join(folder, f"{group.__module__}.{group.__name__}"))
        except FileExistsError:
            return False
    return True


def run_folder(path, words):
    loader, first = unittest.TestLoader(), Result(may_redo=True)
    loader.testNamePatterns = words and [f"*{word}*" for word in words]
    for group, tests in itertools.groupby(tests_in(loader.discover(path)), type):
        if claim(group):
            unittest.TestSuite(tests).run(first)
    unittest.TestSuite(first.redo.values()).run(Result(may_redo=False))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", action="append", help="only Python tests whose names contain this")
    parser.add_argument("paths", nargs="+")
    args = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "support"))
    for path in args.paths:
        if os.path.isdir(path):
            run_folder(path, args.k)
        elif not args.k:
            run_program(path)
    counts = [totals[outcome] for outcome in ("passed", "failed", "skipped")]
    if os.environ.get("TALLY_TOTALS"):
        with open(os.environ["TALLY_TOTALS"], "a") as file:
            print(*counts, file=file)
    print("{} passed, {} failed, {} skipped".format(*counts))
    return 1 if totals["failed"] or not sum(counts) else 0


if __name__ == "__main__":
    sys.exit(main())
