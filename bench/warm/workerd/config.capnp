using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    (name = "loader", worker = (
      compatibilityDate = "2026-01-01",
      modules = [(name = "loader.js", esModule = embed "loader.js")],
      bindings = [(name = "LOADER", workerLoader = ()), (name = "CALLER", text = embed "caller.js")],
    )),
    # This takes the place of the default service, which can reach any public address.
    (name = "internet", network = (allow = ["127.0.0.1/32"])),
  ],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "loader")],
);
