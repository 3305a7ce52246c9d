// Package sorter sorts more key-value pairs than fit in memory.
package sorter
