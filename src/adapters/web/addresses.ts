import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
/** A network with only IPv6 reaches the IPv4 address in the last four bytes through this prefix. */
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");

/** Whether `text` is an IP address, in its usual spelling, that is routed on the public internet. */
export function isPublicAddress(text: string): boolean {
  if (!isIP(text) || !ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address instanceof ipaddr.IPv4) return address.range() === "unicast";
  if (address.match(NAT64)) return isPublicAddress(address.toByteArray().slice(12).join("."));
  // The library calls whatever it has no name for unicast, unassigned space and `::7f00:1` included.
  return address.match(GLOBAL_UNICAST) && address.range() === "unicast";
}
