"""Compressors for the three formats of [MS-XCA]: greedy, and meant for small test inputs."""
import collections
import heapq
import struct


def tokens(data, start, end, reach, longest):
    """Literal bytes and (distance, length) pairs for data[start:end]. longest(position) limits a match."""
    seen, at = {}, start
    while at < end:
        key, length = data[at:at + 3], 0
        source, seen[key] = seen.get(key), at
        if source is not None and at - source <= reach:
            most = min(end - at, longest(at - start))
            while length + 16 <= most and data.startswith(data[at + length:at + length + 16], source + length):
                length += 16
            while length < most and data[source + length] == data[at + length]:
                length += 1
        yield (at - source, length) if length >= 3 else data[at]
        at += length if length >= 3 else 1


def long_length(rest, whole):
    if rest < 255:
        return bytes([rest])
    return struct.pack("<BH", 255, whole) if whole < 65536 else struct.pack("<BHI", 255, 0, whole)


def lz77(data):
    out, flags, flags_at, count, half_at = bytearray(4), 0, 0, 0, None
    for token in tokens(data, 0, len(data), 8192, lambda _: len(data)):
        flags, count = flags << 1 | isinstance(token, tuple), count + 1
        if isinstance(token, tuple):
            length = token[1] - 3
            out += struct.pack("<H", (token[0] - 1) << 3 | min(length, 7))
            if length >= 7 and half_at is None:
                half_at = len(out)
                out.append(min(length - 7, 15))
            elif length >= 7:
                out[half_at] |= min(length - 7, 15) << 4
                half_at = None
            if length >= 22:
                out += long_length(length - 22, length)
        else:
            out.append(token)
        if count == 32:
            struct.pack_into("<I", out, flags_at, flags)
            flags, flags_at, count = 0, len(out), 0
            out += bytes(4)
    struct.pack_into("<I", out, flags_at, (flags + 1 << 32 - count) - 1)
    return bytes(out)


def lznt1(data):
    def length_bits(made):
        return 16 - max(4, max(made - 1, 0).bit_length())

    out = bytearray()
    for start in range(0, len(data), 4096):
        plain, body, made = data[start:start + 4096], bytearray(), 0
        for i, token in enumerate(tokens(plain, 0, len(plain), 4096, lambda at: (1 << length_bits(at)) + 2)):
            if i % 8 == 0:
                flags_at = len(body)
                body.append(0)
            if isinstance(token, tuple):
                body[flags_at] |= 1 << i % 8
                body += struct.pack("<H", (token[0] - 1) << length_bits(made) | token[1] - 3)
                made += token[1]
            else:
                body.append(token)
                made += 1
        kind, body = (0xB000, body) if len(body) < len(plain) else (0x3000, plain)
        out += struct.pack("<H", kind | len(body) - 1) + body
    return bytes(out)


def code_lengths(counts):
    """Huffman code lengths of at most 15 bits."""
    lengths = collections.Counter()
    trees = sorted((count, [symbol]) for symbol, count in counts.items())
    while len(trees) > 1:
        (a, left), (b, right) = heapq.heappop(trees), heapq.heappop(trees)
        lengths.update(left + right)
        heapq.heappush(trees, (a + b, left + right))
    return lengths if max(lengths.values()) <= 15 else code_lengths({s: n // 2 + 1 for s, n in counts.items()})


class BitWriter:
    """The reader is two words ahead, so their places are reserved before any length byte that follows."""

    def __init__(self, out):
        self.out, self.places, self.bits, self.count = out, [len(out), len(out) + 2], 0, 0
        out += bytes(4)

    def put(self, value, count):
        self.bits, self.count = self.bits << count | value, self.count + count
        if self.count > 16:
            self.count -= 16
            struct.pack_into("<H", self.out, self.places[0], self.bits >> self.count)
            self.bits &= (1 << self.count) - 1
            self.places = [self.places[1], len(self.out)]
            self.out += bytes(2)

    def finish(self):
        struct.pack_into("<H", self.out, self.places[0], self.bits << 16 - self.count)


def huffman(data):
    def symbol_of(token):
        return token if isinstance(token, int) else 256 | (token[0].bit_length() - 1) << 4 | min(token[1] - 3, 15)

    out = bytearray()
    for start in range(0, len(data), 65536):
        block = list(tokens(data, start, min(start + 65536, len(data)), 65535, lambda _: 65535))
        lengths = code_lengths(collections.Counter([*map(symbol_of, block), 256]))
        out += bytes(lengths[even] | lengths[even + 1] << 4 for even in range(0, 512, 2))
        codes, place = {}, 0
        for symbol in sorted(lengths, key=lambda symbol: (lengths[symbol], symbol)):
            codes[symbol] = place >> 15 - lengths[symbol], lengths[symbol]
            place += 1 << 15 - lengths[symbol]
        bits = BitWriter(out)
        for token in block:
            bits.put(*codes[symbol_of(token)])
            if isinstance(token, tuple):
                distance, length = token[0], token[1] - 3
                out += long_length(length - 15, length) if length >= 15 else b""
                bits.put(distance ^ 1 << distance.bit_length() - 1, distance.bit_length() - 1)
        bits.finish()
    return bytes(out)
