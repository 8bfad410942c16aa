# SPDX-License-Identifier: GPL-2.0-or-later
"""A stand-in for Pyroscope's push call, with the default limits and the replies of its source.

Those are in pkg/validation and pkg/distributor, as of August 2026.
"""
import collections
import gzip
import http.server
import json
import re
import threading
import time

PATH = "/push.v1.PusherService/Push"
MOST_SAMPLES, MOST_BYTES, BURST_BYTES = 16000, 4 << 20, 2 << 20
MOST_LABELS, MOST_LABEL_BYTES = 30, 2048

Sample = collections.namedtuple("Sample", "type labels stack value time_ms")


class Refusal(Exception):
    """Its arguments are a status and a message."""


def take_varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def parse(data):
    """The values of each field of a protocol buffer."""
    fields, at = collections.defaultdict(list), 0
    while at < len(data):
        key, at = take_varint(data, at)
        value, at = take_varint(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        fields[key >> 3].append(value)
    return fields


def numbers(data):
    values, at = [], 0
    while at < len(data):
        value, at = take_varint(data, at)
        values.append(value)
    return values


def one(fields, number):
    return fields[number][-1] if fields[number] else 0


def go_time(seconds):
    return time.strftime("%Y-%m-%d %H:%M:%S.25 +0000 UTC", time.gmtime(seconds))


def check_labels(labels):
    if len(labels) > MOST_LABELS:
        raise Refusal(400, f"profile series has {len(labels)} label names; limit {MOST_LABELS}")
    if not labels.get("__name__") or not labels.get("service_name"):
        raise Refusal(400, "invalid labels")
    for name, value in labels.items():
        if not re.fullmatch(r"[A-Za-z_][\w.]*", name, re.A):
            raise Refusal(400, f"invalid label name '{name}'")
        if len(value.encode()) > MOST_LABEL_BYTES:
            raise Refusal(400, "label value too long")


def read_profile(packed, series, oldest_seconds):
    raw, now = gzip.decompress(packed), time.time()
    if len(raw) > MOST_BYTES:
        raise Refusal(400, "uncompressed profile payload size exceeds limit of 4.2 MB")
    if len(raw) > BURST_BYTES:
        raise Refusal(429, "push rate limit (4.0 MiB) exceeded")
    profile = parse(raw)
    start = one(profile, 9) / 1e9 or now
    if not now - oldest_seconds < start < now + 600:
        raise Refusal(400, f"profile with labels '{series}' is outside of ingestion window "
                      f"(profile timestamp: {go_time(start)}, the ingestion window starts at "
                      f"{go_time(now - oldest_seconds)} and ends at {go_time(now + 600)})")
    if len(profile[2]) > MOST_SAMPLES:
        raise Refusal(400, "the profile exceeds the samples count limit")
    try:
        strings = [text.decode() for text in profile[6]]
    except UnicodeDecodeError:
        raise Refusal(400, "invalid utf8 string")

    def pair(data):
        fields = parse(data)
        return strings[one(fields, 1)], strings[one(fields, 2)]

    types = list(map(pair, profile[1]))
    if not types or strings[0] or any("-" in name for name, _ in types):
        raise Refusal(400, "sample type contains -")
    functions = {one(f, 1): strings[one(f, 2)] for f in map(parse, profile[5])}
    locations = {one(place, 1): [functions[one(parse(line), 1)] for line in place[4]]
                 for place in map(parse, profile[4])}
    for sample in map(parse, profile[2]):
        labels, values = {**dict(map(pair, sample[3])), **series}, numbers(sample[2][0])
        check_labels(labels)
        if len(values) != len(types):
            raise Refusal(400, "sample value length mismatch")
        stack = tuple(name for at in numbers(sample[1][0]) for name in locations[at])[::-1]
        for kind, value in zip(types, values):
            yield Sample(":".join([series["__name__"], *kind, *pair(profile[11][0])]), labels,
                         stack, value, one(profile, 9) // 10 ** 6)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def take(self, body):
        server = self.server
        if self.path != PATH or self.headers["Content-Type"] != "application/proto":
            raise Refusal(404, "not found")
        if status := server.fault(len(server.headers)):
            raise Refusal(status, "as the test wishes")
        for series in map(parse, parse(body)[1]):
            labels = {label[1][0].decode(): label[2][0].decode() for label in map(parse, series[1])}
            for sample in map(parse, series[2]):
                server.profiles.append(list(read_profile(sample[1][0], labels,
                                                         server.oldest_seconds)))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.headers.append(self.headers)
        try:
            self.take(body)
            self.answer(200, "application/proto", b"")
        except Refusal as refusal:
            status, message = refusal.args
            self.answer(status, "application/json", json.dumps({"message": message}).encode())

    def log_message(self, *_):
        pass


class Pyroscope(http.server.ThreadingHTTPServer):
    """fault() gets the number of a request, from 1, and may give a status to refuse it with."""

    def __init__(self, case, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.headers, self.profiles = [], []
        self.fault, self.oldest_seconds = lambda _: None, 3600
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)

    def handle_error(self, *_):
        """A client that is killed is no fault of the server's."""

    def query(self, kind="process_cpu:samples:count:cpu:nanoseconds"):
        """As there, of two profiles with one time and the same labels only the first counts."""
        owners, found = {}, []
        for number, profile in enumerate(list(self.profiles)):
            for sample in profile:
                series = sample.time_ms, frozenset(sample.labels.items())
                if sample.type == kind and owners.setdefault(series, number) == number:
                    found.append(sample)
        return found

    def received(self):
        """The number of samples in all that was taken, copies too."""
        return sum(sample.value for profile in list(self.profiles) for sample in profile
                   if ":samples:count:" in sample.type)
