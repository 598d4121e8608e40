import "./ui/theme.css";
import "./ui/controls.css";

import { createRoot } from "react-dom/client";

import { Console } from "./shell/Console";
import { restoreTheme } from "./shell/theme";

restoreTheme();
const root = document.getElementById("root");
if (root) createRoot(root).render(<Console />);
