// What lies at the top of a packet.
export const DISCLOSURE = "disclosure.json";
export const MANIFEST = "manifest.dsse.json";
export const FOLDERS = ["tensors", "sealed", "statements"];
