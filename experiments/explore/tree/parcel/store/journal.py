"""One line on disk for each event."""

import zlib


def encode(event):
    return b"%08x %s\n" % (zlib.crc32(event), event)


def replay(lines):
    for line in lines:
        checksum, _, event = line.rstrip(b"\n").partition(b" ")
        if checksum != b"%08x" % zlib.crc32(event):
            break
        yield event
