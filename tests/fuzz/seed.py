"""Writes seed inputs for the fuzzers: seed.py DIRECTORY."""

import bz2
import gzip
import json
import lzma
import struct
import sys
from pathlib import Path

TEXTS = [
    b"# Undirected graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\r\n2\t3\n",
    b"% sym positive\n% 2 3 3\n1 2 0.5 7\n2 3 1e2 8\n",
    b'\xef\xbb\xbfTitle\n\nfrom;to;weight;note\n"a""b";c;1.250,5;NA\n#c;d;2;true\n',
    b",source,target,km\n0,u1,u2,3\n1,u2,007,\n",
    b"1 2 {'weight': 2}\n2 3 {}\n",
    b"%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 1\n2 1 .5\n",
    b"3 1 011 2\n7 7 2 5\n% c\n8 8 1 5\n9 9\n",
    b"c a\np sp 3 1\nn 1 s\na 1 2 7\n",
    b"1: 2 3\n2 3\n4\n",
    b"% sym dynamic\n1 2 1 10\n2 1 -1 20\n",
    b"id,Source,Target,Type\n1,-1,1e+05,Undirected\n2,NULL,2,Directed\n",
    b"#a\tb\tscore\n123e4567-e89b-12d3-a456-426614174000\t2026-03-01\t1\n",
    b"1::2::5::978300760\n",
    "a pp b c\n".encode("utf-16"),
    *(codec.compress(b"1 2\n") for codec in (gzip, bz2, lzma)),
]

# By the format's index in document_fuzz.cpp.
DOCUMENTS = [
    (
        0,
        b"<graphml><key id='w' for='edge' attr.name='weight'><default>1</default></key>"
        b"<graph edgedefault='directed'><node id='a'><data key='x'>1</data><graph/></node>"
        b"<edge source='a' target='b' directed='false'><data key='w'>2</data></edge>"
        b"</graph></graphml>",
    ),
    (
        0,
        b"<gexf><graph><attributes class='edge'><attribute id='0' title='km'><default>1</default>"
        b"</attribute></attributes><nodes><node id='1' label='a'/></nodes><edges>"
        b"<edge source='1' target='2' weight='2' type='directed'><attvalues>"
        b"<attvalue for='0' value='3'/></attvalues></edge></edges></graph></gexf>",
    ),
    (1, b'graph [ directed 1 node [ id 0 label "&#233;" g [ x 1 ] ] edge [ source 0 target 0 ] ]'),
    (2, b'*Vertices 2 1\n1 "a"\n2 b\n*Arcs\n1 2 3\n*Edgeslist\n2 1\n*Matrix\n1\n*Vector\n'),
]


def make_graphbuffer(id_type, table, record):
    """One record, in the vertex or the edge table."""
    others = [("weight", "double"), ("note", "string"), ("ok", "bool")]
    meta = {"format": "GraphBuffer", "version": 1, "directed": True, "weight": "weight"}
    for name, ids in (("vertex", ["id"]), ("edge", ["source", "target"])):
        columns = [(column, id_type) for column in ids] + others
        meta[name] = {
            "columns": [{"name": n, "type": t, "nullable": n == "ok"} for n, t in columns],
            "parts": [{"file": "p", "blocks": [[1, len(record), 0]]}] if name == table else [],
        }
    return json.dumps(meta, separators=(",", ":")).encode() + b"\n" + record


SEEDS = {
    "text": [bytes([first, 1, 0]) + text for text in TEXTS for first in (24, 25, 26, 27)],
    "document": [bytes([24 + index, 1, 0]) + text for index, text in DOCUMENTS],
    "graphbuffer": [
        make_graphbuffer(
            "uint64", "edge", struct.pack("<iQQd?Bi", 35, 1, 2, 0.5, True, 0, 34) + b"x"
        ),
        make_graphbuffer(
            "string", "vertex", struct.pack("<id?Bii", 24, 0.5, False, 1, 22, 23) + b"ax"
        ),
    ],
    "table": [
        b"tsu:UTC\nat>=2026-03-01T10:30:00.5+02:00\nd\nd/k=a%2Fb/y=1/p\nd/k=c/y=2/p",
        b"d:10,2\nprice<1.5\nd/*/p\nd/k=__HIVE_DEFAULT_PARTITION__/p",
    ],
    "prepared": [bytes([section, 2, 0, 1]) for section in range(24)],
    "control_message": [
        b"HUBW" + struct.pack("<HHiiiI", 1, kind, 1, 0, 0, 40) + b"t" * 32 + b"0.1 host"
        for kind in range(5)
    ],
}

for program, seeds in SEEDS.items():
    directory = Path(sys.argv[1]) / program
    directory.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (directory / f"seed{number}").write_bytes(seed)
