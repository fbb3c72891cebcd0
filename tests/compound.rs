//! Vectors, records and enums as arguments.

mod common;

use bytemuck::{Pod, Zeroable};
use common::{devices, refused};
use pykern::{DType, Error, HostArray, Module, args};

const SOURCE: &str = "
from enum import Enum
from typing import NamedTuple
import numpy as np

class Kind(Enum):
    SAND = 5
    WATER = 7

class Particle(NamedTuple):
    position: vec3
    velocity: vec3
    mass: f32

class Cell(NamedTuple):
    wet: bool
    inner: Particle
    depth: float

class Scene(NamedTuple):
    x: Array[vec3]
    dt: f32

@kernel
def step(particles: Array[Particle], gravity: vec3, dt: f32 = 0.5):
    i = global_id(0)
    particles[i].velocity += dt * gravity / particles[i].mass
    particles[i].position += dt * particles[i].velocity

@kernel
def turn(x: Array[vec3], m: mat3):
    x[global_id(0)] = m @ x[global_id(0)]

@kernel
def pour(cells: Array2D[Cell], like: Cell, kind: Kind):
    i, j = global_id(0), global_id(1)
    cells[i, j] = Cell(kind == Kind.WATER, like.inner, like.depth + 10 * i + j)

@kernel
def drift(scene: Scene):
    scene.x[global_id(0)].y += scene.dt

def weight(particles: Array[Particle], up: vec3):
    total = 0.0
    for i in prange(len(particles)):
        total += particles[i].mass * up.z
    return total

def kicked(p: Particle, force: vec3, up: vec3):
    return Particle(p.position + up, p.velocity + force / p.mass, p.mass), np.cross(force, up)
";

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
struct Particle {
    position: [f32; 3],
    velocity: [f32; 3],
    mass: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
struct Cell {
    wet: u8,
    padding: [u8; 3],
    inner: Particle,
    depth: f64,
}

fn module() -> Module {
    Module::new(SOURCE).unwrap()
}

/// As they are after `steps` steps of a half, under a gravity of -8.
fn particles(steps: usize) -> Vec<Particle> {
    let particle = |at: usize| {
        let (mass, steps) = (1.0 + (at % 2) as f32, steps as f32);
        let position = [at as f32 + steps / 2.0, -steps * (steps + 1.0) / mass, 0.0];
        Particle { position, velocity: [1.0, -4.0 * steps / mass, 0.0], mass }
    };
    (0..50).map(particle).collect()
}

#[test]
fn structs_are_records_on_the_host_and_on_devices() {
    let step = module().kernel("step").unwrap();
    for device in devices() {
        let mut host = particles(0);
        step.on(&device).launch(args![&mut host, [0, -8, 0]]).unwrap();
        assert_eq!(host, particles(1));
        let mut there = device.records(&host).unwrap();
        step.launch(args![&mut there, &[0.0, -8.0, 0.0], 0.5]).unwrap();
        assert_eq!((there.len(), there.to_vec().unwrap()), (50, particles(2)));

        let twice = || (0..2).try_for_each(|_| step.launch(args![&mut there, [9, 9, 9]]));
        let graph = pykern::graph(twice).unwrap();
        refused(graph.set("gravity", &[0, 1]), Error::Value, &["`gravity`", "more than 2"]);
        graph.set("gravity", &[0, -8, 0]).unwrap();
        graph.run(1).unwrap();
        assert_eq!(there.to_vec().unwrap(), particles(4));
    }
    let described = Vec::from_iter(step.params().into_iter().map(|param| (param.name, param.dtype, param.written)));
    assert_eq!(described[..2], [("particles".into(), None, true), ("gravity".into(), Some(DType::F32), false)]);
}

#[test]
fn a_record_may_be_nested_padded_and_passed_by_itself() {
    let (pour, like) =
        (module().kernel("pour").unwrap(), Cell { inner: particles(1)[3], depth: 0.5, ..Cell::zeroed() });
    for device in devices() {
        let mut cells = [Cell { padding: [7; 3], ..Cell::zeroed() }; 6];
        let grid = HostArray::records(&mut cells).reshape(&[2, 3]).unwrap();
        pour.on(&device).launch(args![grid, like, "WATER"]).unwrap();
        assert_eq!(cells[5], Cell { wet: 1, padding: [7; 3], depth: 12.5, ..like });
        let mut grid = device.records(&cells).unwrap().reshape(&[3, 2]).unwrap();
        pour.launch(args![&mut grid, &cells[5], "SAND"]).unwrap();
        assert_eq!(grid.to_vec().unwrap()[5], Cell { padding: [7; 3], depth: 33.5, ..like });
    }
}

#[test]
fn vectors_matrices_and_fields_come_as_rust_has_them() {
    let [turn, drift, step] = ["turn", "drift", "step"].map(|name| module().kernel(name).unwrap());
    let (mut x, mut v) = (vec![[1.0_f32, 2.0, 3.0]; 4], [[0.0_f32; 3]; 4]);
    turn.launch(args![&mut x, [[0, 1, 0], [0, 0, 1], [1, 0, 0]]]).unwrap();
    drift.launch(args![args![&mut x, 0.25]]).unwrap();
    step.launch(args![args![&mut x, &mut v, &[2.0_f32; 4]], args![0, 0, 8.0]]).unwrap();
    assert_eq!((x, v), (vec![[2.0, 3.25, 2.0]; 4], [[0.0, 0.0, 2.0]; 4]));
    assert_eq!(module().function("weight").unwrap().call(args![&particles(0), [0, 0, 2]]), Ok(150.0));
}

#[test]
fn a_wrong_size_or_shape_is_refused_by_name() {
    let [turn, step, pour] = ["turn", "step", "pour"].map(|name| module().kernel(name).unwrap());
    let (mut cells, mut flat, up) = ([Cell::zeroed(); 2], [[0.0_f32; 2]; 5], [0, 1, 0]);
    refused(
        step.launch(args![&mut cells, up]),
        Error::Type,
        &["`particles`", "40 bytes", "28 bytes", "mass: f32 at 24"],
    );
    refused(step.launch(args![&particles(0), up]), Error::Value, &["`particles.position`", "read-only"]);
    refused(step.launch(args![&mut flat, up]), Error::Type, &["`particles`", "Array[Particle]"]);
    refused(step.launch(args![&mut particles(0), [0, 1]]), Error::Type, &["`gravity`", "vec3", "ivec2"]);
    refused(step.launch(args![&mut particles(0)]), Error::Type, &["`gravity`", "gravity: vec3"]);
    let (x, v) = (&mut [[0.0_f32; 3]; 4], &mut [[0.0_f32; 3]; 4]);
    refused(step.launch(args![args![x, v, &[1.0_f32; 3]], up]), Error::Value, &["`particles.mass`", "[4] and [3]"]);
    refused(turn.launch(args![&mut flat, [up; 3]]), Error::Type, &["`x`", "Array[vec3]", "[5, 2]"]);
    let mut there = devices()[0].array(&flat).unwrap();
    refused(pykern::graph(|| turn.launch(args![&mut there, [up; 3]])), Error::Type, &["`x`", "Array[vec3]"]);
    let grid = HostArray::records(&mut cells).reshape(&[1, 2]).unwrap();
    refused(pour.launch(args![grid, Cell::zeroed(), 7]), Error::Type, &["`kind`", "SAND, WATER"]);
    let weight = module().function("weight").unwrap();
    refused(weight.call::<f64>(args![args![&flat, &flat, &[0.0_f32; 5]], up]), Error::Type, &["Array[vec3]"]);
}

#[test]
fn a_vectorized_function_takes_and_gives_vectors_and_records() -> pykern::Result<()> {
    let kicked = module().function("kicked")?;
    let before = [2.0, 4.0].map(|mass| Particle { position: [1.0; 3], velocity: [0.0; 3], mass });
    let (mut after, mut torques, forces) = (before, [[0.0_f32; 3]; 2], [[4.0_f32, 0.0, 0.0], [0.0, 0.0, 8.0]]);
    let up = [0.0_f32, 1.0, 0.0];
    let out = args![&mut after[..], &mut torques[..]];
    pykern::vectorize(&kicked, out, args![&before[..], &forces[..], up])?;
    assert_eq!(after[1], Particle { position: [1.0, 2.0, 1.0], velocity: [0.0, 0.0, 2.0], mass: 4.0 });
    assert_eq!(torques, [[0.0, 0.0, 4.0], [-8.0, 0.0, 0.0]]);
    Ok(())
}
