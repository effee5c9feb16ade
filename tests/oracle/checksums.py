"""Makes a damaged checkpoint's checksums right again, so that its reader goes on past them."""

import contextlib
import functools
import struct

FOOTER_SIZE = 48
SHARD, OFFSET, SIZE, CHECKSUM = 3, 4, 5, 6  # fields of an entry


def _masked_crc(data):
    crc, table = 0xFFFFFFFF, _crc_table()
    for byte in data:
        crc = table[(crc ^ byte) & 0xFF] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


@functools.cache
def _crc_table():
    table = list(range(256))
    for _ in range(8):
        table = [crc >> 1 ^ (0x82F63B78 if crc & 1 else 0) for crc in table]
    return table


def _varints(data, at, count):
    """The numbers, and then where they end."""
    numbers = []
    for _ in range(count):
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
            if data[at - 1] < 0x80:
                break
        numbers.append(value)
    return *numbers, at


def _values(index, start, size):
    """The range of each value in a block."""
    (restarts,) = struct.unpack_from("<I", index, start + size - 4)
    at, end = start, start + size - 4 * (restarts + 1)
    while at < end:
        _, key_size, value_size, at = _varints(index, at, 3)
        at += key_size + value_size
        yield at - value_size, at


def _blocks(index):
    """The (start, size) of the blocks of entries, and of the one that lists those."""
    _, _, *top, _ = _varints(index, len(index) - FOOTER_SIZE, 4)
    return [_varints(index, at, 2)[:2] for at, _ in _values(index, *top)], top


def _entries(index, blocks):
    """Each entry's (shard, offset, size) and the place of its checksum, as far as they parse."""
    for block in blocks:
        with contextlib.suppress(IndexError, struct.error):
            for at, end in _values(index, *block):
                fields = {}
                while at < end:
                    tag, at = _varints(index, at, 1)
                    fields[tag >> 3], at = (at, at + 4) if tag & 7 == 5 else _varints(index, at, 1)
                    at += fields[tag >> 3] if tag & 7 == 2 else 0
                if 0 < fields.get(CHECKSUM, 0) <= len(index) - 4:
                    yield tuple(fields.get(n, 0) for n in (SHARD, OFFSET, SIZE)), fields[CHECKSUM]


def recompute(good_index, good_shards, index, shards):
    """The damaged index with right checksums, except for strings, whose own are of another form."""
    index = bytearray(index)
    blocks, top = _blocks(good_index)
    good_ranges = dict(_entries(good_index, blocks))
    for (shard, offset, size), at in list(_entries(index, blocks)):
        stored = shards.get(shard, b"")[offset : offset + size]
        is_moved = (shard, offset, size) not in good_ranges
        if is_moved or stored != good_shards.get(shard, b"")[offset : offset + size]:
            index[at : at + 4] = _masked_crc(stored)
    for start, size in [*blocks, top]:
        if (end := start + size + 1) + 4 <= len(index):  # the byte of its compression counts
            index[end : end + 4] = _masked_crc(index[start:end])
    return bytes(index)
