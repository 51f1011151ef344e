package usho

// Sever ends the client's connection for good, as the death of its process would.
func (c *Client) Sever() { c.conn.Conn.Close() }
