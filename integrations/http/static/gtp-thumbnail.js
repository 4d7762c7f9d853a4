// <gtp-thumbnail src="URL" poster="URL" alt="TEXT">: the poster first, then the video while it is
// in view. For someone who prefers reduced motion, it plays only under the pointer or the focus.
(() => {
  if (customElements.get("gtp-thumbnail")) return;

  const RETRY_SECONDS = [1, 2, 4, 8];
  const calm = matchMedia("(prefers-reduced-motion: reduce)");
  const watcher = new IntersectionObserver((entries) => {
    for (const entry of entries) entry.target.dispatchEvent(new CustomEvent("gtp-view", { detail: entry.isIntersecting }));
  });
  const style = new CSSStyleSheet();
  style.replaceSync(`
    :host { display: inline-block; position: relative; width: 320px; max-width: 100%;
            aspect-ratio: 16 / 9; overflow: hidden; background: #111; vertical-align: top; }
    :host([hidden]) { display: none; }
    img, video { position: absolute; inset: 0; width: 100%; height: 100%; object-fit: contain;
                 visibility: hidden; }
    .shown { visibility: visible; }
  `);

  customElements.define("gtp-thumbnail", class extends HTMLElement {
    static observedAttributes = ["src", "poster", "alt"];

    #image = Object.assign(document.createElement("img"), { alt: "", loading: "lazy" });
    #video = Object.assign(document.createElement("video"), {
      muted: true, loop: true, playsInline: true, disablePictureInPicture: true, tabIndex: -1,
    });
    #internals = this.attachInternals();
    #listening;
    #inView = false;
    #posterSettled = true;
    #failures = new Map();

    constructor() {
      super();
      const root = this.attachShadow({ mode: "open" });
      root.adoptedStyleSheets = [style];
      root.append(this.#image, this.#video);
      for (const part of [this.#image, this.#video]) {
        part.part = part === this.#image ? "poster" : "video";
        part.addEventListener("error", () => this.#retry(part));
      }
      this.#image.addEventListener("load", () => {
        this.#image.className = "shown";
        this.#posterSettled = true;
        this.#update();
      });
      this.#video.addEventListener("playing", () => this.#video.classList.toggle("shown", !this.#video.paused));
      this.addEventListener("gtp-view", (event) => {
        this.#inView = event.detail;
        this.#update();
      });
    }

    // A link or a button around it takes the pointer and the focus.
    get #control() {
      return this.closest("a, button") ?? this;
    }

    connectedCallback() {
      this.#listening = new AbortController();
      const update = [() => this.#update(), { signal: this.#listening.signal }];
      for (const name of ["pointerenter", "pointerleave", "focus", "blur"]) {
        this.#control.addEventListener(name, ...update);
      }
      calm.addEventListener("change", ...update);
      watcher.observe(this);
    }

    disconnectedCallback() {
      this.#listening.abort();
      watcher.unobserve(this);
      this.#inView = false;
      this.#update();
    }

    attributeChangedCallback(name, before, value) {
      if (name === "alt") {
        this.#internals.role = value ? "img" : null;
        this.#internals.ariaLabel = value;
      } else if (value !== before) {
        const part = name === "src" ? this.#video : this.#image;
        clearTimeout(this.#failures.get(part)?.timer);
        this.#failures.delete(part);
        part.className = "";
        part.removeAttribute("src");
        if (name === "src") part.load();
        else if (value) part.src = value;
        if (name === "poster") this.#posterSettled = !value;
        queueMicrotask(() => this.#update()); // The other attribute may be about to change too.
      }
    }

    #update() {
      const source = this.getAttribute("src");
      const wanted = !calm.matches || this.#control.matches(":hover, :focus-visible");
      if (source && wanted && this.#inView && this.#posterSettled) {
        if (!this.#video.hasAttribute("src")) this.#video.src = source;
        this.#video.play().catch(() => {}); // A browser that saves power refuses. The poster stays.
      } else {
        this.#video.pause();
        if (calm.matches) this.#video.className = "";
      }
    }

    // A busy server answers 503, and a media element does not tell which error it got.
    #retry(part) {
      const count = this.#failures.get(part)?.count ?? 0;
      if (count === RETRY_SECONDS.length) {
        this.dispatchEvent(new Event("error"));
        return;
      }
      const again = () => {
        if (part === this.#image) part.src = this.getAttribute("poster");
        else part.removeAttribute("src");
        this.#update();
      };
      this.#failures.set(part, { count: count + 1, timer: setTimeout(again, 1000 * RETRY_SECONDS[count]) });
      if (part === this.#image) {
        this.#posterSettled = true;
        this.#update();
      }
    }
  });
})();
