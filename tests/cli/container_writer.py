"""Writes the containers in which Windows tools keep captures."""
import io
import struct
import zipfile
import zlib

import xca_writer

END_OF_CHAIN, FREE, FAT_SECTOR, FAT_LIST_SECTOR = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD, 0xFFFFFFFC
SMALLEST_IN_SECTORS = 4096


def zip_of(members, method=zipfile.ZIP_DEFLATED, zip64=False):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in members.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(data)
    return out.getvalue()


def slices(data, size):
    return [data[at:at + size] for at in range(0, len(data), size)]


def resource(data, compress=xca_writer.huffman):
    """A stream of a .diagsession: chunks of 1 MiB, made of blocks of 64 KiB."""
    def block(plain):
        packed = compress(plain)
        return struct.pack("<IIII", zlib.crc32(plain), len(plain), zlib.crc32(packed), len(packed)) + packed

    def chunk(plain):
        blocks = b"".join(map(block, slices(plain, 1 << 16)))
        return struct.pack("<II", len(plain), len(blocks)) + blocks

    return b"".join(map(chunk, slices(data, 1 << 20)))


def words(values):
    return struct.pack(f"<{len(values)}I", *values)


class Pieces:
    def __init__(self, size):
        self.size, self.data, self.next = size, b"", []

    def add(self, data):
        """Stores a chain, last piece first so that following the table matters, and gives its first piece."""
        following = END_OF_CHAIN
        pieces = slices(data, self.size)[::-1]
        self.data += b"".join(piece.ljust(self.size, b"\0") for piece in pieces)
        for _ in pieces:
            self.next.append(following)
            following = len(self.next) - 1
        return following


def directory_entry(name, kind, first, size, sibling=FREE, child=FREE):
    encoded = name.encode("utf-16-le") + b"\0\0"
    return struct.pack("<64sHBBIII36xIQ", encoded, len(encoded), kind, 1, FREE, sibling, child, first, size)


def compound_of(streams, sector_size=4096):
    sectors, small, entries = Pieces(sector_size), Pieces(64), b""
    for number, (name, data) in enumerate(streams.items(), 1):
        first = (small if len(data) < SMALLEST_IN_SECTORS else sectors).add(data)
        entries += directory_entry(name, 2, first, len(data), number + 1 if number < len(streams) else FREE)
    root = directory_entry("Root Entry", 5, sectors.add(small.data), len(small.data), child=1)
    directory, small_table = sectors.add(root + entries), sectors.add(words(small.next))

    per_sector, used = sector_size // 4, len(sectors.next)
    fat_count = used // (per_sector - 2) + 1
    fat_sectors = list(range(used, used + fat_count))
    lists = slices(fat_sectors[109:], per_sector - 1)
    list_sectors = [*range(used + fat_count, used + fat_count + len(lists)), END_OF_CHAIN]
    fat = words(sectors.next + [FAT_SECTOR] * fat_count + [FAT_LIST_SECTOR] * len(lists))
    header = struct.pack("<8s16xHHHHH10xII4xIIIII", bytes.fromhex("D0CF11E0A1B11AE1"), 0x3E, 3 + (sector_size > 512),
                         0xFFFE, sector_size.bit_length() - 1, 6, fat_count, directory, SMALLEST_IN_SECTORS,
                         small_table, -(-len(small.next) // per_sector), list_sectors[0], len(lists))
    header = (header + words(fat_sectors[:109])).ljust(512, b"\xFF").ljust(sector_size, b"\0")
    return header + sectors.data + fat.ljust(fat_count * sector_size, b"\xFF") + b"".join(
        words(part).ljust(sector_size - 4, b"\xFF") + words([following])
        for part, following in zip(lists, list_sectors[1:]))
