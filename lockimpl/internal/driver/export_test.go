package driver

// Senders is how many batches the node can have on the wire.
func (n *Node) Senders() int { return n.pipeline.senders() }
