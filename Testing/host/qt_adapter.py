"""A `qt` module on top of PyQt5 that follows PythonQt's rules, so that PyQt idioms fail here as they do in Slicer.

A Qt property hides the getter of the same name, there are no keyword arguments and no new attributes, and a slot
gets as many arguments as it has positional parameters. Subclassing Qt classes is not covered, and not used.
"""

import inspect
import sys
import traceback
import types

import numpy as np
from PyQt5 import QtCore, QtGui, QtWidgets, sip

slot_errors = []
"""Slicer only prints an exception that a slot raises. The tests assert that there was none."""


def raw(value):
    """The PyQt object behind one of ours."""
    if isinstance(value, Proxy):
        return value._raw
    return value.item() if isinstance(value, np.bool_) else value


def wrap(value):
    if isinstance(value, list):
        return tuple(map(wrap, value))
    if isinstance(value, sip.simplewrapper):
        if hasattr(value, "__int__"):  # flags are plain integers
            return int(value)
        proxy = object.__new__(Proxy)
        object.__setattr__(proxy, "_raw", value)
        return proxy
    return value


def positional(function):
    def call(*args, **keywords):
        if keywords:
            raise ValueError("PythonQt takes no keyword arguments")
        return wrap(function(*map(raw, args)))

    return call


class Signal:
    def __init__(self, owner, text):
        meta = owner.metaObject()
        if "(" in text:
            signature = meta.normalizedSignature(text.replace("vtkMRMLNode*", "PyQt_PyObject"))
            index = meta.indexOfSignal(bytes(signature).decode())
            if index < 0:  # stricter than PythonQt, which prints a line and returns False
                raise AttributeError(f"{meta.className()} has no signal {text}")
            method = meta.method(index)
        else:
            method = next(m for m in map(meta.method, range(meta.methodCount())) if m.name() == text.encode())
        self._name = bytes(method.name()).decode()
        self._types = [bytes(name).decode() for name in method.parameterTypes()]
        self._bound = getattr(owner, self._name)
        if self._types in (["bool"], ["QString"]):
            self._bound = self._bound[self._types[0]]
        self._slots = vars(owner).setdefault("_slots", {})

    def connect(self, slot):
        count = len(self._types)
        code = getattr(slot, "__code__", None)
        if code and not code.co_flags & inspect.CO_VARARGS:
            count = min(count, code.co_argcount - inspect.ismethod(slot))

        def call(*args):
            try:
                slot(*map(wrap, args[:count]))
            except Exception as error:
                slot_errors.append(error)
                traceback.print_exc()

        self._slots[self._name, slot] = call
        self._bound.connect(call)
        return True

    def disconnect(self, slot):
        if call := self._slots.pop((self._name, slot), None):
            self._bound.disconnect(call)
        return call is not None


def _property(target, name):
    if isinstance(target, QtCore.QObject) and name != "singleShot":
        meta = target.metaObject()
        if (index := meta.indexOfProperty("objectName" if name == "name" else name)) >= 0:
            return meta.property(index)
    return None


class Proxy:
    def __getattr__(self, name):
        target = self._raw
        if found := _property(target, name):
            return wrap(found.read(target))
        if isinstance(target, QtCore.QObject) and name in ("connect", "disconnect"):
            return lambda signature, slot: getattr(Signal(target, signature), name)(slot)
        value = getattr(target, name)
        if isinstance(value, QtCore.pyqtBoundSignal):
            return Signal(target, name)
        return positional(value) if callable(value) else value

    def __setattr__(self, name, value):
        found = _property(self._raw, name)
        if not found or not found.write(self._raw, raw(value)):
            raise AttributeError(f"cannot set {name!r} on {type(self._raw).__name__}")

    def __eq__(self, other):
        return self._raw == raw(other)

    def __hash__(self):
        return hash(self._raw)


class ProxyClass:
    def __init__(self, cls):
        self._cls = cls

    def __call__(self, *args, **keywords):
        return positional(self._cls)(*args, **keywords)

    def __getattr__(self, name):
        value = getattr(self._cls, name)
        return positional(value) if inspect.isroutine(value) else value

    def __instancecheck__(self, value):
        return isinstance(raw(value), self._cls)


def install():
    qt = sys.modules["qt"] = types.ModuleType("qt")
    for package in (QtCore, QtGui, QtWidgets):
        classes = {name: cls for name, cls in vars(package).items() if name[0] == "Q" and inspect.isclass(cls)}
        vars(qt).update({name: ProxyClass(cls) for name, cls in classes.items()})
    return qt
