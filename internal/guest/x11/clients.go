package x11

import (
	"slices"

	"github.com/jezek/xgb/res"
	"github.com/jezek/xgb/xproto"
)

// This file asks the X-Resource extension about the programs that are connected to the display.

// processOf returns the process that created a resource, or 0 if the server cannot say. Unlike
// _NET_WM_PID, a program cannot leave this out or get it wrong.
func (d *Display) processOf(resource uint32) int {
	if !d.hasResources {
		return 0
	}
	wanted := []res.ClientIdSpec{{Client: resource, Mask: res.ClientIdMaskLocalClientPID}}
	reply, err := res.QueryClientIds(d.conn, 1, wanted).Reply()
	if err != nil || reply == nil || len(reply.Ids) == 0 || len(reply.Ids[0].Value) == 0 {
		return 0
	}
	return int(reply.Ids[0].Value[0])
}

// WindowOwners returns the processes that have a window.
func (d *Display) WindowOwners() (pids []int) {
	for _, w := range d.Windows() {
		pid := d.processOf(w.ID)
		if pid == 0 {
			pid = w.PID
		}
		pids = append(pids, pid)
	}
	return pids
}

// listenerResources are the X.Org server's names for a subscription to the events of other
// programs' windows, by the core protocol, XInput, a grab, or the RECORD extension.
var listenerResources = []string{"OTHER CLIENT", "INPUTCLIENT", "PASSIVE GRAB", "RecordContext"}

// Listeners returns the processes to which the server may send the input meant for others.
func (d *Display) Listeners() (pids []int) {
	if !d.hasResources {
		return nil
	}
	clients, err := res.QueryClients(d.conn).Reply()
	if err != nil || clients == nil {
		return nil
	}
	isListener := func(resource res.Type) bool {
		name, err := xproto.GetAtomName(d.conn, resource.ResourceType).Reply()
		return err == nil && name != nil && slices.Contains(listenerResources, name.Name)
	}
	for _, client := range clients.Clients {
		resources, err := res.QueryClientResources(d.conn, client.ResourceBase).Reply()
		if err == nil && resources != nil && slices.ContainsFunc(resources.Types, isListener) {
			pids = append(pids, d.processOf(client.ResourceBase))
		}
	}
	return pids
}
