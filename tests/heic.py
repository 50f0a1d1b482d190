"""Writes HEIC files, which pi-heif can only read."""

import io
import struct

import av


def box(kind, *parts, version=None):
    body = (b"" if version is None else bytes([version, 0, 0, 0])) + b"".join(parts)
    return struct.pack(">I4s", 8 + len(body), kind) + body


def coded(pixels, format):
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        options = {"x265-params": "log-level=none:qp=4:bframes=0:range=full"}
        stream = container.add_stream(
            "libx265", 1, options, width=pixels.shape[1], height=len(pixels), pix_fmt=format
        )
        frame = av.VideoFrame.from_ndarray(pixels).reformat(format=format, dst_color_range=2)
        for packet in (*stream.encode(frame), *stream.encode()):
            packet.pts = packet.dts = 0
            container.mux(packet)
    with av.open(io.BytesIO(file.getvalue())) as container:
        return container.streams.video[0].codec_context.extradata, bytes(next(container.demux()))


def heic(pictures, format="yuv420p", exif=None, turns=None, signal=(1, 13)):
    """`turns` are anticlockwise quarters, and `signal` is the primaries and the transfer."""
    properties, items, links = [], [], []
    for number, pixels in enumerate(pictures, 1):
        settings, data = coded(pixels, format)
        own = [box(b"hvcC", settings), box(b"ispe", struct.pack(">II", *pixels.shape[1::-1]), version=0)]
        own += [box(b"colr", b"nclx", struct.pack(">HHHB", *signal, 6, 128))]
        own += [] if turns is None else [box(b"irot", bytes([turns]))]
        links.append(
            struct.pack(">HB", number, len(own))
            + bytes(128 + len(properties) + n + 1 for n in range(len(own)))
        )
        properties += own
        items.append((b"hvc1", data))
    items += [(b"Exif", bytes([0, 0, 0, 6]) + exif)] if exif else []

    def head(start):
        places, entries = [], []
        for number, (kind, data) in enumerate(items, 1):
            places.append(struct.pack(">HHHII", number, 0, 1, start, len(data)))
            entries.append(box(b"infe", struct.pack(">HH4sx", number, 0, kind), version=2))
            start += len(data)
        return box(b"ftyp", b"heic\0\0\0\0mif1heic") + box(
            b"meta",
            box(b"hdlr", bytes(4), b"pict", bytes(13), version=0),
            box(b"pitm", struct.pack(">H", 1), version=0),
            box(b"iloc", struct.pack(">BBH", 0x44, 0, len(items)), *places, version=0),
            box(b"iinf", struct.pack(">H", len(items)), *entries, version=0),
            box(b"iref", box(b"cdsc", struct.pack(">HHH", len(items), 1, 1)), version=0) if exif else b"",
            box(
                b"iprp",
                box(b"ipco", *properties),
                box(b"ipma", struct.pack(">I", len(links)), *links, version=0),
            ),
            version=0,
        )

    return head(len(head(0)) + 8) + box(b"mdat", *(data for _, data in items))
