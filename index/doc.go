// Package index scans a source once, and from then on says where the bytes of any path or key are.
//
// An index is one file that is mapped and queried as it lies. It describes a tree of nodes, and lists of spans. A span
// is a range of one block's page (see package layout) that belongs to one file. One list has the spans of the whole
// tree, and each key has a list of its own, so the tree and by-key are read by the same code.
//
// Nodes are numbered in preorder and lists are sorted by node. The spans below a directory are therefore one stretch of
// a list, and a binary search tells whether a key occurs there.
//
// # Format
//
// Fixed-width integers are little-endian; uv and sv are unsigned and signed varints.
//
//	magic | blocks | nodes | names | byName | spans | keys | keyStarts | manifest | trailer
//
//	blocks     for each: u64 offset | u32 size | u32 checksum | u32 part | u32 page size
//	nodes      for each: u32 parent | u32 first node after its subtree | u32 part | u64 end of its name in names
//	byName     u32 node numbers, sorted by parent and name
//	spans      the list of the whole tree
//	keys       for each, sorted by name: uv bytes shared with the last name | uv size | rest of name | uv size | list
//	keyStarts  for keys at most 16 apart, which share no bytes: u64 offset in keys | u32 number of keys before it
//	manifest   in encoding/gob: the sections' offsets, the fingerprint of the source, its groups and totals
//	trailer    u64 offset of the manifest | u32 CRC-32C of the CRC-32Cs of each MiB before it | magic
//
//	list       uv count | skips | spans
//	skip       for every 32nd span after the first: u32 node | u64 offset in spans | u64 bytes in all earlier spans
//	span       uv node step | sv block step | uv start in page | uv size; a skip's span steps from zero
//
// A key's name is that of its entry in by-key. If that is shortened, a NUL and the whole key follow it.
//
// An index is only a cache. One whose magic, checksum or fingerprint does not match is built anew.
package index
