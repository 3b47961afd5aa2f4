// The three ways in. A page starts itself; anywidget calls `render`.
import { mount } from "./app";
import { httpConnector } from "./connectors/http";
import { reportConnector } from "./connectors/report";
import { type Model, widgetConnector } from "./connectors/widget";
import type { Overview } from "./protocol";

const page = document.getElementById("striate-page");
if (page) {
  const recording = document.getElementById("striate-recording")?.textContent;
  const token = new URLSearchParams(location.search).get("token") ?? "";
  page.style.cssText = "position:fixed;inset:0";
  if (recording) mount(page, reportConnector(JSON.parse(recording)), "report");
  else mount(page, httpConnector(token), "browser");
}

export default {
  render({ model, el }: { model: Model; el: HTMLElement }) {
    const host = el.appendChild(document.createElement("div"));
    const resize = () => host.style.setProperty("height", `${model.get("height")}px`);
    resize();
    model.on("change:height", resize);
    host.dataset.lmSuppressShortcuts = "true"; // Keeps JupyterLab's shortcuts off our keys.
    const { connector, close } = widgetConnector(model, ({ answer }) => {
      if (answer instanceof Object && "stamps" in answer) app.store.link.adopt(answer as Overview);
    });
    const app = mount(host, connector, "notebook");
    return () => {
      model.off("change:height", resize);
      close();
      app.close();
    };
  },
};
