// Steps through each replay on the page. teach/replay/steps.py describes the data.
"use strict";

function element(tag, text, className = "") {
    return Object.assign(document.createElement(tag), { textContent: text, className });
}

const number = (value) => value.toLocaleString("en");

function socketCells(socket) {
    const name = `${socket.fd} (${socket.peer})`;
    if (socket.is_listener)
        return [name, `${socket.unread} client${socket.unread === 1 ? "" : "s"}`, "", socket.watched];
    const end = socket.peer_left ? ", then the end" : "";
    return [name, number(socket.unread) + end, number(socket.unsent), socket.watched];
}

function clientCells(client) {
    return [`${client.name} ${client.doing}`, number(client.sent), number(client.received)];
}

// `key` tells which row of the step before is the same one.
function fillTable(body, items, itemsBefore, key, cellsOf) {
    body.replaceChildren(...items.map((item) => {
        const before = itemsBefore.find((each) => each[key] === item[key]);
        const row = element("tr", "");
        row.append(...cellsOf(item).map((text, column) =>
            element("td", text, before && cellsOf(before)[column] === text ? "" : "changed")));
        return row;
    }));
}

class Replay {
    constructor(frame) {
        this.part = (name) => frame.querySelector(name);
        this.scenes = JSON.parse(this.part("script").textContent);
        this.part(".back").onclick = () => this.show(this.at - 1);
        this.part(".next").onclick = () => this.show(this.at + 1);
        this.part(".slider").oninput = (event) => this.show(Number(event.target.value));
        this.part(".asks").onchange = () => this.show(this.at);
        this.part(".scene").onchange = (event) => this.open(event.target.selectedIndex);
        this.part(".predict").onsubmit = (event) => this.check(event);
        this.frame = frame;
        (frame.closest(".alone") ? document : frame).addEventListener("keydown", (event) => this.press(event));
        this.open(this.part(".scene").selectedIndex);
    }

    press(event) {
        const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        const usesArrows = event.target.matches("select, [type=range], [type=radio], pre");
        if (!move || usesArrows || event.altKey || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        if (event.target.closest(".predict")) this.frame.focus({ preventScroll: true });
        this.show(this.at + move);
    }

    open(index) {
        this.scene = this.scenes[index];
        this.file = null;
        this.part(".slider").max = this.scene.steps.length - 1;
        this.show(0);
    }

    show(index) {
        const steps = this.scene.steps;
        this.at = Math.max(0, Math.min(index, steps.length - 1));
        const step = steps[this.at], before = steps[Math.max(this.at - 1, 0)];
        this.part(".slider").value = this.at;
        this.part(".position").textContent = `${this.at + 1} of ${steps.length}`;
        this.part(".back").setAttribute("aria-disabled", this.at === 0);
        this.part(".next").setAttribute("aria-disabled", this.at === steps.length - 1);
        this.part(".story").dataset.actor = step.actor;
        this.part(".call").textContent = step.call || "";
        this.part(".says").textContent = step.says;
        this.part(".threads").textContent = step.threads.map((text) => `${text[0].toUpperCase()}${text.slice(1)}.`).join(" ");
        fillTable(this.part(".sockets"), step.sockets, before.sockets, "fd", socketCells);
        fillTable(this.part(".clients"), step.clients, before.clients, "name", clientCells);
        this.showSource(step.place);
        this.ask(this.part(".asks").checked && step.question);
    }

    showSource({ file, lines }) {
        const source = this.part(".source");
        if (this.file === null || (file && file !== this.file)) {
            this.file = file;
            this.part(".file").textContent = file || "No source";
            source.replaceChildren(...(this.scene.sources[file] || []).map((text) => element("span", text)));
        }
        [...source.children].forEach((row, index) => {
            row.className = lines[0] === index + 1 ? "current" : lines.includes(index + 1) ? "caller" : "";
        });
        const current = source.querySelector(".current");
        const top = current ? current.offsetTop - source.scrollTop : 0;
        if (current && (top < current.offsetHeight || top > source.clientHeight - 2 * current.offsetHeight))
            source.scrollTop = current.offsetTop - source.clientHeight / 2;
    }

    ask(question) {
        this.question = question;
        this.part(".predict").hidden = !question;
        if (!question) return;
        this.part("legend").textContent = question.text;
        this.part("output").textContent = "";
        this.part(".choices").replaceChildren(...question.choices.map((choice) => {
            const label = element("label", ` ${choice}`);
            label.prepend(Object.assign(element("input", ""), {
                type: question.takes_several ? "checkbox" : "radio", name: "choice",
                required: !question.takes_several }));
            return label;
        }));
    }

    check(event) {
        event.preventDefault();
        const { choices, right, takes_several } = this.question;
        const boxes = [...this.part(".choices").querySelectorAll("input")];
        const isRight = boxes.every((box, index) => box.checked === right.includes(index));
        const named = right.map((index) => choices[index]).join(" and ");
        const truth = !takes_several ? `It will ${named}.` : named ? `It will report ${named}.` : "It will sleep.";
        this.part("output").textContent = `${isRight ? "Right." : "No."} ${truth}`;
    }
}

document.querySelectorAll(".replay").forEach((frame) => new Replay(frame));