package scenario

import "time"

// The scripts in this file are about leases that run out.

// overrun has the holder work for two and a half TTLs.
func overrun() script {
	return script{ttl: shortTTL, steps: func(d *director) error {
		if err := d.holdOn(d.nodes); err != nil {
			return err
		}
		d.work(time.Now().Add(shortTTL * 5 / 2))
		return nil
	}}
}

// pausedHolder has a frozen holder wake up and write, after the next holder has
// written.
func pausedHolder() script {
	return script{ttl: shortTTL, steps: func(d *director) error {
		if err := d.holdOn(d.nodes); err != nil {
			return err
		}
		d.holder.Stall()
		if err := d.awaitExpiry(); err != nil {
			return err
		}
		if err := d.rival.Acquire(); err != nil {
			return err
		}
		_ = d.rival.Release()
		_ = d.holder.Release()
		return nil
	}}
}
